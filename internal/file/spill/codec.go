package spill

import (
	"encoding/binary"
	"time"
	"unique"
)

// Codec writes a record or reads one, so that one list of a value's fields
// serves both ways. A record that is too short reads as zeros.
type Codec struct {
	// Record is what has been written, or what is left to read.
	Record    []byte
	IsReading bool
}

// Int writes or reads a number.
func Int[T ~int | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64](c *Codec, n *T) {
	if !c.IsReading {
		c.Record = binary.AppendUvarint(c.Record, uint64(*n))
		return
	}
	value, size := binary.Uvarint(c.Record)
	*n = T(value)
	c.Record = c.Record[max(size, 0):]
}

// Flags writes or reads up to 64 flags.
func (c *Codec) Flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	Int(c, &bits)
	for i, flag := range flags {
		*flag = bits>>i&1 != 0
	}
}

// Bytes writes or reads a slice, which may be nil. One that is read lies in the record's memory.
func Bytes[T ~[]byte](c *Codec, data *T) {
	var sizePlusOne uint64
	if *data != nil {
		sizePlusOne = uint64(len(*data)) + 1
	}
	Int(c, &sizePlusOne)
	switch {
	case !c.IsReading:
		c.Record = append(c.Record, *data...)
	case sizePlusOne == 0:
		*data = nil
	default:
		size := min(sizePlusOne-1, uint64(len(c.Record)))
		*data = c.Record[:size:size]
		c.Record = c.Record[size:]
	}
}

// Array writes or reads bytes whose number is fixed.
func (c *Codec) Array(data []byte) {
	if c.IsReading {
		c.Record = c.Record[copy(data, c.Record):]
	} else {
		c.Record = append(c.Record, data...)
	}
}

// Name writes or reads a string that many records have, and shares its memory among them.
func (c *Codec) Name(name *string) {
	size := uint64(len(*name))
	Int(c, &size)
	switch {
	case !c.IsReading:
		c.Record = append(c.Record, *name...)
	case size == 0:
		*name = ""
	default:
		size = min(size, uint64(len(c.Record)))
		*name = unique.Make(string(c.Record[:size])).Value()
		c.Record = c.Record[size:]
	}
}

// Time writes or reads a time. It comes back in UTC if it was, and otherwise in the local zone.
func (c *Codec) Time(t *time.Time) {
	seconds := t.Unix()
	nanoseconds := int64(t.Nanosecond())
	isUTC := t.Location() == time.UTC
	Int(c, &seconds)
	Int(c, &nanoseconds)
	c.Flags(&isUTC)
	if !c.IsReading {
		return
	}
	*t = time.Unix(seconds, nanoseconds)
	if isUTC {
		*t = t.UTC()
	}
}

// Shared numbers the few values, such as pointers, that records refer to and cannot hold.
type Shared[T comparable] struct {
	values  []T
	numbers map[T]int
}

// Code writes or reads a value by its number.
func (s *Shared[T]) Code(c *Codec, value *T) {
	number := 0
	if !c.IsReading {
		number = s.Number(*value)
	}
	Int(c, &number)
	if c.IsReading {
		*value = s.Value(number)
	}
}

// Value returns the value that has a number, or else the zero value.
func (s *Shared[T]) Value(number int) (value T) {
	if number > 0 && number <= len(s.values) {
		return s.values[number-1]
	}
	return value
}

// Number returns a value's number, and gives it one if it is new. The zero value is 0, and costs no look-up.
func (s *Shared[T]) Number(value T) int {
	var zero T
	if value == zero {
		return 0
	}
	if number, isKnown := s.numbers[value]; isKnown {
		return number
	}
	if s.numbers == nil {
		s.numbers = map[T]int{}
	}
	s.values = append(s.values, value)
	s.numbers[value] = len(s.values)
	return len(s.values)
}
