// Cep-gen makes a stream of events from a workload or from a user's data.
package main

import "github.com/cep/cep/lib/tool/gen"

func main() { gen.Main() }
