package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cep/cep/lib/event"
)

// casts has each type and how many sizes it may have. A cast's arguments are the operand, the type and the sizes.
var casts = []struct {
	names string
	sizes int
	call  call
}{
	{"varchar char text string", 1, castText},
	{"bigint integer int smallint tinyint", 0, castInteger},
	{"double float real", 0, castFloat},
	{"decimal numeric", 2, castFloat},
	{"boolean bool", 0, castBoolean},
	{"timestamp", 1, castTime},
	{"date", 0, castDate},
	{"varbinary bytes", 0, castBytes},
}

func prepareCast(args []*Node) (call, error) {
	name := strings.ToLower(args[1].Value.Text())
	for _, c := range casts {
		for have := range strings.FieldsSeq(c.names) {
			if have != name {
				continue
			} else if len(args)-2 > c.sizes {
				return nil, fmt.Errorf("the type %s has too many sizes", name)
			} else if values, ok := Constants(args); ok && c.call(new(Env), values).IsNull() {
				return nil, fmt.Errorf("%.60q is not a valid %s", new(Env).text(values[0]), name)
			}
			return c.call, nil
		}
	}
	return nil, fmt.Errorf("there is no type %.60s; use varchar, bigint, double, decimal, boolean, timestamp, date or varbinary", name)
}

func castText(env *Env, args []event.Value) event.Value {
	if len(args) == 3 {
		return event.Text(prefix(env.text(args[0]), args[2].Int()))
	}
	return event.Text(env.text(args[0]))
}

// quantity returns the number that a cast makes of v. Times and durations are in seconds.
func (env *Env) quantity(v event.Value) event.Value {
	switch v.Kind() {
	case event.KindBool:
		return event.Int(v.Int())
	case event.KindTime, event.KindDuration:
		return event.Float(float64(v.Int()/1e9) + float64(v.Int()%1e9)/1e9)
	case event.KindText:
		v = event.Text(strings.TrimSpace(v.Text()))
	}
	if v, ok := number(v); ok {
		return v
	}
	return env.mixed()
}

func castInteger(env *Env, args []event.Value) event.Value {
	v := env.quantity(args[0])
	if v.Kind() == event.KindFloat {
		return env.rounded(event.Int, v.Float())
	}
	return v
}

func castFloat(env *Env, args []event.Value) event.Value {
	v := env.quantity(args[0])
	if v.IsNull() {
		return null
	}
	switch v = event.Float(toFloat(v)); len(args) {
	case 3:
		return round(env, []event.Value{v, event.Int(0)})
	case 4:
		return round(env, []event.Value{v, args[3]})
	}
	return v
}

func castBoolean(env *Env, args []event.Value) event.Value {
	if isNumber(args[0]) {
		return event.Bool(toFloat(args[0]) != 0)
	}
	b, err := strconv.ParseBool(env.text(args[0]))
	if err != nil {
		return env.mixed()
	}
	return event.Bool(b)
}

func castTime(env *Env, args []event.Value) event.Value {
	if t, ok := env.moment(args[0]); ok {
		return env.timeValue(t)
	}
	seconds, ok := number(args[0])
	if !ok {
		return env.mixed()
	} else if seconds.Kind() == event.KindInt {
		return env.exact(event.Time, multiplyInts, seconds, event.Int(1e9))
	}
	// Through its shortest spelling, since 1772463600.123 times 1e9 is not what was written.
	since, err := time.ParseDuration(strconv.FormatFloat(seconds.Float(), 'f', -1, 64) + "s")
	if err != nil {
		return env.overflow()
	}
	return event.Time(int64(since))
}

func castDate(env *Env, args []event.Value) event.Value {
	t, ok := env.moment(castTime(env, args))
	if !ok {
		return null
	}
	t, _ = truncate(t, "day")
	return env.timeValue(t)
}

func castBytes(env *Env, args []event.Value) event.Value {
	if args[0].Kind() == event.KindBytes {
		return args[0]
	}
	return event.Bytes([]byte(env.text(args[0])))
}
