package latency

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// Version is that of the parameter files that this build writes, and the latest that it reads.
const Version = 1

// Parameters are what cep-model fit learns from a job, and cep-split --model starts from.
type Parameters struct {
	Version int      `json:"version"`
	Rules   []string `json:"rules"`           // the names of the job's rules
	Alpha   *float64 `json:"alpha,omitempty"` // the recommended α, if there was a bound and some α kept it
	Statistics
	Heuristic float64     `json:"heuristic_alpha"` // the α that the heuristic took in the median period
	Curves    []TypeCurve `json:"curves"`
}

// TypeCurve is a type's cost curve, and the mean load of the samples that it rests on.
type TypeCurve struct {
	cost.Type
	cost.Curve
	Windows   float64 `json:"windows"`
	Positions float64 `json:"positions"`
}

// ParseParameters reads the JSON that cep-model fit writes.
func ParseParameters(data []byte) (*Parameters, error) {
	var head struct{ Version int }
	switch err := json.Unmarshal(data, &head); {
	case err != nil || head.Version < 1:
		return nil, errors.New("not a file of parameters; cep-model fit TRACE -o FILE writes one")
	case head.Version > Version:
		return nil, fmt.Errorf("the parameters have version %d, and this release reads up to version %d; upgrade cep", head.Version, Version)
	}
	var p Parameters
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&p)
	if err == nil {
		err = p.check()
	}
	if err != nil {
		return nil, fmt.Errorf("bad parameters: %w", err)
	}
	return &p, nil
}

func (p *Parameters) check() error {
	shares, times := []float64{p.Reach, p.Heuristic}, []float64{p.Scope, p.Shift}
	bins, types := append([]Bin(nil), p.Arrivals...), []cost.Type(nil)
	if p.Alpha != nil {
		shares = append(shares, *p.Alpha)
	}
	for _, t := range p.Types {
		shares, bins, types = append(shares, t.Share), append(bins, t.Costs...), append(types, t.Type)
	}
	for _, b := range bins {
		shares, times = append(shares, b.Weight), append(times, b.Mean, b.Deviation)
	}
	for _, c := range p.Curves {
		times, types = append(times, c.Fixed, c.PerWindow, c.PerPosition, c.Windows, c.Positions), append(types, c.Type)
	}
	for _, t := range types {
		if t.Rule < 0 || t.Rule >= len(p.Rules) {
			return fmt.Errorf("they give costs for rule %d, but name %d rules", t.Rule, len(p.Rules))
		}
	}
	for _, x := range shares {
		if x < 0 || x > 1 {
			return fmt.Errorf("a share or α of %v is not from 0 to 1", x)
		}
	}
	for _, x := range times {
		if x < 0 {
			return fmt.Errorf("a time or count of %v is negative", x)
		}
	}
	return nil
}
