package sink

import "github.com/cep/cep/lib/event"

// cachedShapeBytes bounds a byShape, for input whose field names never repeat.
const cachedShapeBytes = 1 << 20

// byShape remembers what was worked out for each shape.
type byShape[T any] struct {
	shape *event.Shape
	value T
	known map[*event.Shape]T
	bytes int
}

func (c *byShape[T]) get(shape *event.Shape, work func(*event.Shape) T) T {
	if shape != c.shape {
		c.use(shape, work)
	}
	return c.value
}

func (c *byShape[T]) use(shape *event.Shape, work func(*event.Shape) T) {
	value, ok := c.known[shape]
	if !ok {
		if c.known == nil || c.bytes > cachedShapeBytes {
			c.known, c.bytes = map[*event.Shape]T{}, 0
		}
		value = work(shape)
		c.known[shape] = value
		c.bytes += shapeBytes(shape)
	}
	c.shape, c.value = shape, value
}

// shapeBytes estimates the memory that a shape takes.
func shapeBytes(shape *event.Shape) int {
	size := 64 + len(shape.Source)
	for _, name := range shape.Names {
		size += 16 + len(name)
	}
	return size
}
