package topology

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"madsh/decode"
)

const (
	maxNames    = 1_000_000
	maxMapBytes = 128 << 20
)

// NameMap gives nodes names by their GUIDs, as the --node-name-map file of
// infiniband-diags does. A name holds any bytes: escape it for output.
type NameMap map[decode.GUID]string

// ReadNameMap reads a file of lines such as 0x0002c9030000a620 "host-a". Each
// line that gives no name gets a notice.
func ReadNameMap(path string) (names NameMap, notices []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if names, notices, err = readNameMap(file); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, notice := range notices {
		notices[i] = path + ": " + notice
	}
	return names, notices, nil
}

func readNameMap(input io.Reader) (NameMap, []string, error) {
	names := NameMap{}
	var skipped notices
	size := 0
	err := eachLine(input, maxMapBytes, maxLines, func(number int, line string) error {
		if line[0] == '#' {
			return nil
		}
		guid, name, problem := parseNameLine(line)
		switch earlier, repeated := names[guid]; {
		case problem != "":
			skipped.add(number, problem, line)
		case repeated && earlier != name:
			skipped.add(number, "names a GUID again, and the first name stands", line)
		case len(names) == maxNames || size > maxMapBytes/2:
			return fmt.Errorf("the map is larger than the limit of %d names or %d MiB of them", maxNames,
				maxMapBytes/2>>20)
		case !repeated:
			names[guid] = strings.Clone(name)
			size += len(name)
		}
		return nil
	})
	return names, skipped.list(), err
}

func parseNameLine(line string) (guid decode.GUID, name, problem string) {
	c := cursor{line}
	word := c.run(func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`#",;`, r) })
	_ = c.take(",") || c.take(";") // as a spreadsheet saves two columns
	guid, err := decode.ParseGUID(word)
	if err != nil {
		n, err := strconv.ParseUint(word, 10, 64)
		if err != nil {
			return 0, "", "does not start with a GUID"
		}
		guid = decode.GUID(n)
	}
	if c.take(`"`) || c.take("“") {
		end := strings.IndexAny(c.rest, `"”`)
		if end < 0 {
			return 0, "", "has no closing quote"
		}
		name = c.rest[:end]
	} else {
		name, _, _ = strings.Cut(c.rest, "#")
		name = strings.TrimSpace(name)
	}
	switch {
	case name == "":
		return 0, "", "has a GUID and no name"
	case len(name) > maxNameBytes:
		return 0, "", fmt.Sprintf("has a name longer than the limit of %d bytes", maxNameBytes)
	}
	return guid, name, ""
}
