package split

import (
	"strconv"
	"time"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/runtime/node"
)

func figures(s node.SplitStatus, bound time.Duration) []command.Figure {
	all := []command.Figure{
		{Name: "split_events", Help: "Events that the splitter has read.", Counter: true, Value: float64(s.Events)},
		{Name: "windows", Help: "Windows opened.", Counter: true, Value: float64(s.Windows), Show: command.InTable},
		{Name: "open_windows", Help: "Windows that are open.", Value: float64(s.Open)},
		{Name: "copies", Help: "Events sent, summed over instances.", Counter: true, Value: float64(s.Copies)},
		{Name: "copies_per_event", Help: "Copies over the events sent at least once.", Value: s.CopiesPerEvent, Show: command.InTable},
		{Name: "sent", Help: "Bytes sent on all lanes.", Counter: true, Value: float64(s.BytesSent), Unit: command.Bytes},
		{Name: "moves", Help: "Open windows moved to another instance.", Counter: true, Value: float64(s.Moves)},
	}
	var label []string
	if s.Emulated != "" {
		label = []string{"emulated_cost", s.Emulated}
	}
	if s.LatencyMax != nil {
		all = append(all,
			command.Figure{Name: "latency_p50", Help: "Median latency of a copy.", Value: *s.LatencyP50 / 1000, Unit: command.Seconds, Labels: label},
			command.Figure{Name: "latency_p99", Help: "99th percentile of the latency of a copy.", Value: *s.LatencyP99 / 1000, Unit: command.Seconds, Labels: label, Show: command.InTable},
			command.Figure{Name: "latency_max", Help: "Highest latency of a copy.", Value: *s.LatencyMax / 1000, Unit: command.Seconds, Labels: label},
		)
	}
	if s.OverBound != nil {
		all = append(all,
			command.Figure{Name: "latency_bound", Help: "The value of --latency.", Value: bound.Seconds(), Unit: command.Seconds},
			command.Figure{Name: "over_bound", Help: "Share of copies over the bound.", Value: *s.OverBound, Unit: command.Share, Labels: label, Show: command.InTable},
		)
	}
	if s.Needed > 0 {
		all = append(all, command.Figure{Name: "instances_needed", Help: "Instances that the recent load needs.", Value: float64(s.Needed)})
	}
	for i, instance := range s.Board {
		if instance.Vacant {
			continue
		}
		label, up := []string{"operator", strconv.Itoa(i + 1)}, 1.0
		if instance.Down && !instance.Leaving {
			up = 0
		}
		all = append(all,
			command.Figure{Name: "instance_up", Help: "1 while an instance's link is up.", Labels: label, Value: up},
			command.Figure{Name: "instance_queue", Help: "Copies that an instance has been sent, and has not finished.", Labels: label, Value: float64(instance.Queued)},
			command.Figure{Name: "instance_windows", Help: "Windows open on an instance.", Labels: label, Value: float64(instance.Windows)},
		)
	}
	return all
}
