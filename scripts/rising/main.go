// Rising is an example of a user's function for cep-op. It answers whether
// its second argument is greater than its first, and can stand in for a costly one:
//
//	go build -o rising ./scripts/rising
//	cep-gen ticks | cep-split -n 8 --function 'rising=./rising -wait 2ms' -q rule.cep | cep-merge
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"syscall"
	"time"
)

func main() {
	burn := flag.Duration("burn", 0, "CPU time to use for each call")
	wait := flag.Duration("wait", 0, "time to wait in each call, as for a remote service")
	flag.Parse()
	log.SetFlags(0)

	calls := json.NewDecoder(os.Stdin)
	for {
		var arguments []*float64
		if err := calls.Decode(&arguments); err == io.EOF {
			return
		} else if err != nil || len(arguments) != 2 {
			log.Fatal("the function takes two numbers")
		}
		if *burn > 0 {
			for until := cpuTime() + *burn; cpuTime() < until; {
			}
		}
		time.Sleep(*wait)
		// An answer must leave at once. Go does not buffer it; most languages need a flush.
		if arguments[0] == nil || arguments[1] == nil {
			fmt.Println("null")
		} else {
			fmt.Println(*arguments[1] > *arguments[0])
		}
	}
}

// cpuTime, unlike the clock, stands still while another process has the core.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
