// Cep-op matches patterns in the windows that it is given.
package main

import "github.com/cep/cep/lib/tool/op"

func main() { op.Main() }
