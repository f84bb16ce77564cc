package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/model/study"
)

// Table is text in rows, under a title that may be empty.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Seconds spells a time to three digits, in the unit that suits it.
func Seconds(s float64) string {
	units := []string{"s", "ms", "µs", "ns"}
	for ; s != 0 && math.Abs(s) < 0.9995 && len(units) > 1; units = units[1:] {
		s *= 1000
	}
	return threeDigits(s) + " " + units[0]
}

func threeDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func milliseconds(ms *float64) string {
	if ms == nil {
		return "-"
	}
	return Seconds(*ms / 1000)
}

// Percent spells a share, or "-" for none.
func Percent(share *float64) string {
	if share == nil {
		return "-"
	}
	return threeDigits(*share*100) + "%"
}

// Schedulers compares runs of one workload.
func Schedulers(runs []*sim.Result) Table {
	t := Table{Header: []string{"scheduler", "copies per event", "over bound", "p50", "p99", "peak", "moves"}}
	for _, r := range runs {
		t.add(r.Scheduler, fmt.Sprintf("%.2f", r.CopiesPerEvent), Percent(r.OverBound),
			milliseconds(r.LatencyP50), milliseconds(r.LatencyP99), milliseconds(r.LatencyMax), fmt.Sprint(r.Moves))
	}
	return t
}

// Sizes compares runs of so many seconds on different numbers of instances.
func Sizes(runs []*sim.Result, seconds float64) Table {
	t := Table{Header: []string{"instances", "scheduler", "keeps the bound", "over bound", "peak", "copies per event", "copies a second", "network"}}
	for _, r := range runs {
		keeps, network := "no", "-"
		if study.Keeps(r) {
			keeps = "yes"
		}
		if r.BytesSent != nil {
			network = humanize.Bytes(uint64(float64(*r.BytesSent)/seconds)) + "/s"
		}
		t.add(fmt.Sprint(len(r.Instances)), r.Scheduler, keeps, Percent(r.OverBound), milliseconds(r.LatencyMax),
			fmt.Sprintf("%.2f", r.CopiesPerEvent), threeDigits(float64(r.Copies)/seconds), network)
	}
	return t
}
