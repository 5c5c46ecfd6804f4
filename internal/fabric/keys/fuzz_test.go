package keys

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzFiles(f *testing.F) {
	f.Add("0x0002c9030000a5b5 0x1122334455667788\n\n")
	f.Add("0x0002c9030000a5b5 0x0018 0x0019\r\n")
	f.Add("0x0002c9030000a5b5:1 0x0002c9030000a000:4 # a cable\n")
	quoted := regexp.MustCompile(`0x[0-9a-f]`)
	f.Fuzz(func(t *testing.T, text string) {
		_, keysErr := readKeys(strings.NewReader(text))
		_, neighborsErr := readNeighbors(strings.NewReader(text))
		lids, lidsErr := readLIDs(strings.NewReader(text))
		for _, err := range []error{keysErr, neighborsErr, lidsErr} {
			if err != nil && quoted.MatchString(err.Error()) {
				t.Errorf("an error quotes the file: %v", err)
			}
		}
		for lid := range lids {
			if lid > 0xbfff {
				t.Errorf("LID %d is not unicast", lid)
			}
		}
	})
}
