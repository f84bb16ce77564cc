package scenario

import (
	"math"
	"math/rand"
	"time"

	"github.com/cep/cep/lib/event"
)

// The camera's timing in seconds, at one request a second. Another rate scales
// the frames with the requests, but not the surges.
const (
	frameGap    = 2.0
	faceGap     = 0.010
	minFaces    = 2
	maxFaces    = 6
	surgePeriod = 600
	surgeLength = 60
)

// Two pictures of one person lie about 0.32 apart, and of two people about
// 1.0, so that a threshold of 0.5 tells them apart.
const (
	people       = 40
	dimensions   = 128
	personSpread = 0.06
	pictureNoise = 0.02
)

type faces struct {
	random  *rand.Rand
	rate    float64
	surge   int
	centres [people][dimensions]float64
	id      int64

	request float64 // when the next one comes
	frame   int     // the frame being shown
	shown   int     // of its faces
	inFrame int
}

func newFaces(surge int) func(int64, float64) process {
	return func(seed int64, rate float64) process {
		f := &faces{random: rand.New(rand.NewSource(seed)), rate: rate, surge: surge}
		for person := range f.centres {
			for i := range dimensions {
				f.centres[person][i] = personSpread * f.random.NormFloat64()
			}
		}
		f.drawRequest()
		f.drawFrame()
		return f
	}
}

func (f *faces) drawRequest() { f.request += f.random.ExpFloat64() / f.rate }

func (f *faces) drawFrame() {
	f.shown, f.inFrame = 0, minFaces+f.random.Intn(maxFaces-minFaces+1)
	if math.Mod(f.nextFace(), surgePeriod) >= surgePeriod-surgeLength {
		f.inFrame *= f.surge
	}
}

func (f *faces) nextFace() float64 {
	return (float64(f.frame)*frameGap + float64(f.shown)*faceGap) / f.rate
}

func (f *faces) next(values []event.Value) time.Duration {
	now, kind := f.nextFace(), "face"
	if f.request < now {
		now, kind = f.request, "request"
		f.drawRequest()
	} else if f.shown++; f.shown == f.inFrame {
		f.frame++
		f.drawFrame()
	}
	f.id++
	person := f.random.Intn(people)
	values[0], values[1], values[2], values[3] = event.Text(kind), event.Int(f.id), event.Int(int64(person+1)), f.picture(person)
	return seconds(now).Round(time.Microsecond)
}

func (f *faces) picture(person int) event.Value {
	var numbers [dimensions]event.Value
	for i, centre := range &f.centres[person] {
		numbers[i] = event.Float(math.Round((centre+pictureNoise*f.random.NormFloat64())*1e5) / 1e5)
	}
	return event.Array(numbers[:]...)
}
