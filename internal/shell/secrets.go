package shell

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/file"
	"madsh/internal/pipeline/export"
	"madsh/internal/text"
)

// withoutKey cuts a mistyped word short where a key could start, as in
// --m-key0x1234, so that an error can quote it.
func withoutKey(word string) string {
	if looksLikeKey(word) {
		return "0x..."
	}
	for i := range len(word) - 3 {
		if end := i + 3; strings.EqualFold(word[i:end], "key") && strings.ContainsAny(word[end:], "0123456789") {
			return word[:end] + "..."
		}
	}
	return word
}

// looksLikeKey keeps a key that lost its name, by a stray space, out of an error.
func looksLikeKey(word string) bool {
	_, err := text.ParseUint(word)
	return err == nil && len(word) > 6
}

func keyVariable(option string) string {
	return "MADSH_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_"))
}

func keyOption(name, help string, field func(*Options) *uint64) option {
	return option{
		Flag: Flag{Name: name, Kind: Word, Value: "KEY",
			Help: help + "; @FILE and " + keyVariable(name) + " keep it out of ps"},
		key: field,
		apply: func(o *Options, v string) (err error) {
			*field(o), err = readKey(v)
			return err
		},
		show: func(o *Options) string {
			switch key := *field(o); {
			case key == 0:
				return "none"
			case o.ShowKeys:
				return fmt.Sprintf("0x%016x", key)
			}
			return "hidden"
		},
	}
}

// readKey never repeats what it was given, which may be a key with a typo.
func readKey(value string) (uint64, error) {
	if value == "none" {
		return 0, nil
	}
	if path, inFile := strings.CutPrefix(value, "@"); inFile {
		content, err := file.ReadText(path, 4<<10)
		if err != nil {
			return 0, err
		}
		lines := slices.DeleteFunc(strings.Split(content, "\n"), func(line string) bool {
			line = strings.TrimSpace(line)
			return line == "" || line[0] == '#'
		})
		if len(lines) != 1 {
			return 0, fmt.Errorf("%s must have one line, the key, and has %d: start any title or remark with #",
				path, len(lines))
		}
		value, _, _ = strings.Cut(lines[0], "#")
	}
	value = strings.TrimSpace(value)
	key, err := text.ParseUint(value)
	if _, isStandIn := decode.ParseStandIn(value); isStandIn || decode.IsStandIn(key) {
		return 0, errors.New("that only stands for a key in a capture: " +
			"a fabric needs the real key, and a replay needs none")
	}
	if err != nil {
		return 0, fmt.Errorf("a key is a 64-bit number, in decimal or as 0x and hex, or @FILE")
	}
	return key, nil
}

// HoldsKey reports whether text has one of the session's keys in it, in hex or in decimal. A key of up to 24 bits
// is not looked for: it cannot be told from a LID or a count.
func (s *Session) HoldsKey(text string) bool {
	text = strings.ToLower(text)
	for _, key := range s.knownKeys() {
		for _, base := range []int{10, 16} {
			if key >= 1<<24 && strings.Contains(text, strconv.FormatUint(key, base)) {
				return true
			}
		}
	}
	return false
}

// KeyRules say what becomes of keys in a capture that is written now. All of a session's captures share stand-ins.
func (s *Session) KeyRules() export.Keys {
	return export.Keys{Keep: s.Options.ShowKeys, Catalog: s.Catalog, StandIns: &s.standIns}
}

// UpdateRecording makes --record follow a change of --show-keys or of the catalog.
func (s *Session) UpdateRecording() {
	if w := s.Recording(); w != nil {
		w.File.SetKeys(s.KeyRules())
	}
}
