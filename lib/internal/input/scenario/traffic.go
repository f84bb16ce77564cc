package scenario

import (
	"math"
	"math/rand"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/queue"
)

// Vehicles reach L1 at meanTraffic - trafficSwing·cos(2πt / trafficPeriod) a
// second, and L2 from minTravel to maxTravel seconds later.
const (
	meanTraffic   = 2.75
	trafficSwing  = 2.25
	trafficPeriod = 7200
	minTravel     = 90
	maxTravel     = 110
)

type traffic struct {
	random   *rand.Rand
	scale    float64
	arrival  float64 // when the next vehicle reaches L1, in seconds
	vehicles uint64
	road     queue.Heap[vehicle] // between the checkpoints
}

func newTraffic(seed int64, rate float64) process {
	t := &traffic{random: rand.New(rand.NewSource(seed)), scale: rate / meanTraffic}
	t.drawArrival()
	return t
}

// drawArrival thins a Poisson process of the peak rate down to the rate of the moment.
func (t *traffic) drawArrival() {
	const peak = meanTraffic + trafficSwing
	for {
		t.arrival += t.random.ExpFloat64() / (peak * t.scale)
		if t.random.Float64()*peak < meanTraffic-trafficSwing*math.Cos(2*math.Pi*t.arrival/trafficPeriod) {
			return
		}
	}
}

func (t *traffic) next(values []event.Value) time.Duration {
	if len(t.road) > 0 && t.road[0].exit <= t.arrival {
		v := t.road.Pop()
		values[0], values[1] = event.Text("L2"), event.Text(v.plate)
		return seconds(v.exit)
	}
	now := t.arrival
	v := vehicle{plate: plate(t.vehicles), exit: now + minTravel + (maxTravel-minTravel)*t.random.Float64()}
	t.road.Push(v)
	t.vehicles++
	t.drawArrival()
	values[0], values[1] = event.Text("L1"), event.Text(v.plate)
	return seconds(now)
}

// plate spells the nth vehicle's plate, such as AAB-0042. One comes again only after 175 million others.
func plate(n uint64) string {
	b := []byte("AAA-0000")
	for i := len(b) - 1; i >= 0; i-- {
		switch b[i] {
		case '0':
			b[i], n = '0'+byte(n%10), n/10
		case 'A':
			b[i], n = 'A'+byte(n%26), n/26
		}
	}
	return string(b)
}

type vehicle struct {
	plate string
	exit  float64
}

func (v vehicle) Before(other vehicle) bool { return v.exit < other.exit }
