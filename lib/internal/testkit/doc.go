// Package testkit groups what the tests of several packages share: a slow,
// literal matcher with random rules (naive), and brokers on loopback
// (brokertest). Only tests may import it, and it may not use the code that it checks.
package testkit
