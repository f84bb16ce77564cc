// Cep-model studies a run offline.
package main

import "github.com/cep/cep/lib/tool/model"

func main() { model.Main() }
