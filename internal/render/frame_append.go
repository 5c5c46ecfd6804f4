package render

import (
	"net/netip"
	"strconv"
	"time"

	"madsh/decode"
	"madsh/internal/digits"
)

const hexDigits = "0123456789abcdef"

func appendUint[N ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64](b []byte, n N) []byte {
	return digits.Decimal(b, uint64(n))
}

func appendHex(b []byte, n uint64, count int) []byte {
	return digits.Hex(append(b, '0', 'x'), n, count)
}

// appendFraction appends a point and so many digits, with leading zeros.
func appendFraction(b []byte, n uint32, count int) []byte {
	return digits.Padded(append(b, '.'), n, count)
}

func appendSeconds(b []byte, d time.Duration) []byte {
	const width = 3
	all := uint64(d.Abs()) / uint64(time.Microsecond)
	whole := all / 1e6
	micros := uint32(all % 1e6)
	if d <= -time.Microsecond {
		text := "-" + strconv.FormatUint(whole, 10)
		return appendFraction(append(appendSpaces(b, width-len(text)), text...), micros, 6)
	}
	return appendFraction(digits.Right(b, whole, width), micros, 6)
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
		b = appendFraction(appendUint(b, (thousandths+5)/1000), uint32((thousandths+5)%1000/10), 2)
	case thousandths < 99950:
		b = appendFraction(appendUint(b, (thousandths+50)/1000), uint32((thousandths+50)%1000/100), 1)
	default:
		b = appendUint(b, (thousandths+500)/1000)
	}
	return append(b, name...)
}

// appendDate appends a time to the second. Most frames share theirs with the one before.
func (p *Printer) appendDate(b []byte, t time.Time, clock Clock) []byte {
	c := p.cache()
	if second := t.Unix(); second != c.second || clock != c.secondClock {
		c.second = second
		c.secondClock = clock
		if clock == UTC {
			c.secondText = t.UTC().AppendFormat(c.secondText[:0], "2006-01-02T15:04:05")
		} else {
			c.secondText = t.Local().AppendFormat(c.secondText[:0], time.DateTime)
		}
	}
	return append(b, c.secondText...)
}

// appendTimestamp appends a time in UTC, with nanoseconds only if it has any.
func (p *Printer) appendTimestamp(b []byte, t time.Time) []byte {
	b = p.appendDate(b, t, UTC)
	if nanos := uint32(t.Nanosecond()); nanos%1000 != 0 {
		return append(appendFraction(b, nanos, 9), 'Z')
	}
	return append(appendFraction(b, uint32(t.Nanosecond()/1000), 6), 'Z')
}

// appendAddress appends a GID, or on RoCE the IPv4 address that it holds.
func appendAddress(b []byte, gid decode.GID) []byte {
	return netip.AddrFrom16(gid).Unmap().AppendTo(b)
}

func appendRoute(b []byte, route decode.Route) []byte {
	b = append(b, '0')
	for _, port := range route {
		b = digits.Byte(append(b, ','), port)
	}
	return b
}
