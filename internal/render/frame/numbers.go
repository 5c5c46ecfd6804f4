package frame

import (
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

func appendUint[N ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64](b []byte, n N) []byte {
	return strconv.AppendUint(b, uint64(n), 10)
}

func appendHex(b []byte, n uint64, count int) []byte {
	return text.AppendHex(append(b, '0', 'x'), n, count)
}

// appendRight appends a number at the right of a column.
func appendRight(b []byte, n uint64, width int) []byte {
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	return appendUint(render.AppendSpaces(b, width-1), n)
}

// appendFraction appends a point and the last count digits of a number.
func appendFraction(b []byte, n uint64, count int) []byte {
	return text.AppendPadded(append(b, '.'), n, count)
}

func appendSeconds(b []byte, d time.Duration) []byte {
	const width = 3
	micros := uint64(d.Abs().Microseconds())
	if d <= -time.Microsecond {
		b = fmt.Appendf(b, "%*s", width, "-"+strconv.FormatUint(micros/1e6, 10))
	} else {
		b = appendRight(b, micros/1e6, width)
	}
	return appendFraction(b, micros%1e6, 6)
}

func appendMicroseconds(b []byte, d time.Duration) []byte {
	return strconv.AppendFloat(b, float64(d)/1e3, 'f', -1, 64)
}

// appendLatency appends a time to about three figures.
func appendLatency(b []byte, d time.Duration) []byte {
	if d < 0 {
		b = append(b, '-')
		d = d.Abs()
	}
	unit := time.Second
	name := " s"
	switch {
	case d < time.Millisecond-time.Microsecond/2:
		return append(appendUint(b, uint64((d+time.Microsecond/2)/time.Microsecond)), " us"...)
	case d < time.Second-time.Millisecond/2:
		unit = time.Millisecond
		name = " ms"
	}
	switch thousandths := uint64(d / (unit / 1000)); {
	case thousandths < 9995:
		b = appendFraction(appendUint(b, (thousandths+5)/1000), (thousandths+5)/10, 2)
	case thousandths < 99950:
		b = appendFraction(appendUint(b, (thousandths+50)/1000), (thousandths+50)/100, 1)
	default:
		b = appendUint(b, (thousandths+500)/1000)
	}
	return append(b, name...)
}

// dateCache saves formatting a date for each frame: most are in the same second as the one before.
type dateCache struct {
	second int64
	clock  Clock
	text   []byte
}

// appendDate appends a time to the second, by an Absolute or a UTC clock.
func (p *printer) appendDate(b []byte, t time.Time, clock Clock) []byte {
	c := &p.date
	if t.Unix() != c.second || clock != c.clock {
		c.second = t.Unix()
		c.clock = clock
		if clock == UTC {
			c.text = t.UTC().AppendFormat(c.text[:0], "2006-01-02T15:04:05")
		} else {
			c.text = t.Local().AppendFormat(c.text[:0], time.DateTime)
		}
	}
	return append(b, c.text...)
}

// appendTimestamp appends a time in UTC, with nanoseconds only if it has any.
func (p *printer) appendTimestamp(b []byte, t time.Time) []byte {
	b = p.appendDate(b, t, UTC)
	if nanos := uint64(t.Nanosecond()); nanos%1000 != 0 {
		return append(appendFraction(b, nanos, 9), 'Z')
	}
	return append(appendFraction(b, uint64(t.Nanosecond()/1000), 6), 'Z')
}

// appendAddress appends a GID, or on RoCE the IPv4 address that it holds.
func appendAddress(b []byte, gid decode.GID) []byte {
	return netip.AddrFrom16(gid).Unmap().AppendTo(b)
}
