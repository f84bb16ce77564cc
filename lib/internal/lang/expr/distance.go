package expr

import (
	"encoding/binary"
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
	data string
	at   int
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
	return vector{data: x.Rest}, vector{data: y.Rest}, length
}

const doubleSize = 9

func isDouble(s string) bool { return len(s) >= doubleSize && s[0] == 0xcb }

func double(s string) float64 {
	return math.Float64frombits(binary.BigEndian.Uint64([]byte(s[1:doubleSize])))
}

func (v *vector) next() float64 {
	if isDouble(v.data[v.at:]) {
		v.at += doubleSize
		return double(v.data[v.at-doubleSize:])
	}
	var item [1]event.Value
	rest, _ := event.Decode(item[:], v.data[v.at:])
	v.at = len(v.data) - len(rest)
	x, ok := number(item[0])
	v.bad = v.bad || !ok
	return toFloat(x)
}

func l2Distance(env *Env, args []event.Value) event.Value {
	a, b, length := vectors(args)
	sum, x, y := 0.0, a.data, b.data
	for ; isDouble(x) && isDouble(y); x, y, length = x[doubleSize:], y[doubleSize:], length-1 { // nearly always all of them
		d := double(x) - double(y)
		sum += float64(d * d)
	}
	a.data, b.data = x, y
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
