// Package keys is for fabrics whose ports are protected by keys. It finds each port's key in a subnet manager's
// cache directory, and tells a port that refuses a key from one that is dead.
package keys

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/file"
	"madsh/internal/model"
)

// end is one end of a cable. A switch's ports all have the GUID of its port 0.
type end struct {
	guid decode.GUID
	port uint8
}

// readEntries reads a file of OpenSM's database, which has an entry on each line that is not blank.
// Its errors never quote a line, which may hold a key.
func readEntries[K, V comparable](r io.Reader, form string, parse func([]string) (K, V, bool)) (map[K]V, error) {
	entries := map[K]V{}
	lines := file.NewScanner(r)
	for lines.Scan() {
		line, _, _ := strings.Cut(lines.Text(), "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if len(words) != len(strings.Fields(form)) {
			return nil, formError(lines.Line(), form)
		}
		name, value, ok := parse(words)
		if !ok {
			return nil, formError(lines.Line(), form)
		}
		if earlier, isRepeated := entries[name]; isRepeated && earlier != value {
			return nil, fmt.Errorf("line %d gives another value to an earlier line's port: remove one", lines.Line())
		}
		entries[name] = value
	}
	return entries, lines.Err()
}

func formError(line int, form string) error {
	return fmt.Errorf("line %d is not of the form `%s`: copy the file again, or start a remark with #", line, form)
}

// parseHex insists on 0x, since OpenSM would take bare digits for decimal or octal.
func parseHex(word string) (uint64, bool) {
	digits, isHex := strings.CutPrefix(strings.ToLower(word), "0x")
	n, err := strconv.ParseUint(digits, 16, 64)
	return n, isHex && err == nil
}

func readKeys(r io.Reader) (map[decode.GUID]uint64, error) {
	return readEntries(r, "0xGUID 0xKEY", func(words []string) (decode.GUID, uint64, bool) {
		guid, isGUID := parseHex(words[0])
		key, isKey := parseHex(words[1])
		return decode.GUID(guid), key, isGUID && isKey
	})
}

func parseEnd(word string) (end, bool) {
	before, after, _ := strings.Cut(word, ":")
	guid, isGUID := parseHex(before)
	port, err := strconv.ParseUint(after, 10, 8)
	return end{decode.GUID(guid), uint8(port)}, isGUID && err == nil
}

func readNeighbors(r io.Reader) (map[end]end, error) {
	return readEntries(r, "0xGUID:PORT 0xGUID:PORT", func(words []string) (end, end, bool) {
		near, isNear := parseEnd(words[0])
		far, isFar := parseEnd(words[1])
		return near, far, isNear && isFar
	})
}

// readLIDs returns the port that has each LID. A LID that two ports claim belongs to neither.
func readLIDs(r io.Reader) (map[decode.LID]decode.GUID, error) {
	type lidRange struct{ first, last uint64 }
	const maxLIDs = 128 // at LMC 7
	ranges, err := readEntries(r, "0xGUID 0xLID 0xLID", func(words []string) (decode.GUID, lidRange, bool) {
		guid, isGUID := parseHex(words[0])
		first, isFirst := parseHex(words[1])
		last, isLast := parseHex(words[2])
		isRange := first <= last && last < model.FirstMLID && last-first < maxLIDs
		return decode.GUID(guid), lidRange{first, last}, isGUID && isFirst && isLast && isRange
	})
	owners := map[decode.LID]decode.GUID{}
	for guid, lids := range ranges {
		for lid := decode.LID(lids.first); lid <= decode.LID(lids.last); lid++ {
			if _, isTaken := owners[lid]; isTaken {
				owners[lid] = 0
			} else {
				owners[lid] = guid
			}
		}
	}
	return owners, err
}
