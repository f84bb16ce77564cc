// Cep-split finds windows, schedules them and routes their events.
package main

import "github.com/cep/cep/lib/tool/split"

func main() { split.Main() }
