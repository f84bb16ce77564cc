package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cep/cep/lib/internal/input/decode"
	"github.com/cep/cep/lib/internal/sink"
	"github.com/cep/cep/lib/wire"
)

// BenchmarkRead takes a file all the way to an encoded stream.
func BenchmarkRead(b *testing.B) {
	const rows = 500_000
	for _, c := range []struct{ name, header, row string }{
		{"csv", "ts,symbol,price,volume\n", "%d,S%02d,%d,%d\n"},
		{"csv with dates and decimals", "time,symbol,price,volume\n", "2026-01-01 00:00:00.%06d,S%02d,%d.25,%d\n"},
		{"jsonl", "", `{"ts":%d,"symbol":"S%02d","price":%d,"volume":%d}` + "\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := []byte(c.header)
			for i := range rows {
				data = fmt.Appendf(data, c.row, i, i*7%100, 100_000+i*13%997, i*i%1000)
			}
			path := filepath.Join(b.TempDir(), "ticks")
			must(b, os.WriteFile(path, data, 0o666))
			text, err := decode.Flags{TimeFormat: "ms"}.Check(time.Now)
			must(b, err)
			for b.Loop() {
				origin, err := File(path, text)
				must(b, err)
				run, err := New([]Origin{origin}, Options{Open: func(h wire.Header) (sink.Sink, error) {
					return sink.Open(context.Background(), os.DevNull, sink.Options{Format: "cep", Header: h})
				}})
				must(b, err)
				must(b, run.Do(context.Background()))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/event")
		})
	}
}
