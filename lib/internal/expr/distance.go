package expr

import (
	"math"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
)

// Each product below is converted before it is added. That forbids a fused
// multiply-add, which would make the last digit depend on the host's processor.

const earthRadiusKM = 6371.0088

// haversine takes the latitude and longitude of two places, in degrees.
func haversine(x [4]float64) float64 {
	const radian = math.Pi / 180
	north, east := math.Sin((x[2]-x[0])*radian/2), math.Sin((x[3]-x[1])*radian/2)
	h := float64(north*north) + float64(math.Cos(x[0]*radian)*math.Cos(x[2]*radian)*east*east)
	return 2 * earthRadiusKM * math.Asin(math.Sqrt(min(h, 1)))
}

// vector reads the numbers of an array straight off its msgpack.
type vector struct {
	rest string
	bad  bool // an item was no number
}

// vectors opens two arrays, which must have the same length.
func vectors(args []event.Value) (a, b vector, length int) {
	if args[0].Kind() != event.KindArray || args[1].Kind() != event.KindArray {
		return vector{bad: true}, b, 0
	}
	x, y := pack.Cursor{Rest: args[0].Text()}, pack.Cursor{Rest: args[1].Text()}
	if length = x.Array(); length != y.Array() {
		return vector{bad: true}, b, 0
	}
	return vector{rest: x.Rest}, vector{rest: y.Rest}, length
}

func (v *vector) next() float64 {
	if s := v.rest; len(s) >= 9 && s[0] == 0xcb {
		v.rest = s[9:]
		return math.Float64frombits(uint64(pack.Uint32(s[1:]))<<32 | uint64(pack.Uint32(s[5:])))
	}
	var item [1]event.Value
	v.rest, _ = event.Decode(item[:], v.rest)
	x, ok := number(item[0])
	v.bad = v.bad || !ok
	return toFloat(x)
}

func l2Distance(env *Env, args []event.Value) event.Value {
	a, b, length := vectors(args)
	sum := 0.0
	for range length {
		d := a.next() - b.next()
		sum += float64(d * d)
	}
	if a.bad || b.bad {
		return env.mixed()
	}
	return env.finite(math.Sqrt(sum))
}

func cosineSimilarity(env *Env, args []event.Value) event.Value {
	a, b, length := vectors(args)
	var xy, xx, yy float64
	for range length {
		x, y := a.next(), b.next()
		xy, xx, yy = xy+float64(x*y), xx+float64(x*x), yy+float64(y*y)
	}
	if a.bad || b.bad {
		return env.mixed()
	}
	return divide(env, event.Float(xy), event.Float(math.Sqrt(xx*yy)))
}
