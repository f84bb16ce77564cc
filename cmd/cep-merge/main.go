// Cep-merge puts results in order, once each.
package main

import "github.com/cep/cep/lib/tool/merge"

func main() { merge.Main() }
