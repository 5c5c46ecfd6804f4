package render

import (
	"strconv"
	"time"

	"madsh/internal/text"
)

// Grouped returns a count with commas between thousands.
func Grouped[N int | uint64](n N) string { return string(text.AppendGrouped(nil, uint64(n))) }

// Count returns a number and its noun, such as "1 port" or "2,000 ports".
func Count(n int, noun string) string {
	switch last := noun[len(noun)-1]; {
	case n == 1:
	case last == 'h' && noun[len(noun)-2] == 'c' || last == 's':
		noun += "es"
	case last == 'y' && noun[len(noun)-2] != 'e' && noun[len(noun)-2] != 'a':
		noun = noun[:len(noun)-1] + "ies"
	default:
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Scaled returns an amount to three figures with an SI prefix, such as "235 MB/s".
func Scaled(amount float64, unit string) string {
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	for amount >= 999.5 && len(prefixes) > 1 {
		amount /= 1000
		prefixes = prefixes[1:]
	}
	return threeFigures(amount) + " " + prefixes[0] + unit
}

// Duration returns a time to three figures, such as "412 us".
func Duration(d time.Duration) string {
	switch size := d.Abs(); {
	case size >= 100*time.Second:
		return d.Round(time.Second).String()
	case size >= time.Second:
		return threeFigures(d.Seconds()) + " s"
	case size >= time.Millisecond:
		return threeFigures(d.Seconds()*1e3) + " ms"
	}
	return threeFigures(d.Seconds()*1e6) + " us"
}

func threeFigures(amount float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
