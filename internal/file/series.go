package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxSeriesNumber keeps a name with a date, as in mads-20260131.pcap, from being taken for one of a series and removed.
const maxSeriesNumber = 9_999_999

// Series is the numbered files of a rotation: mads-00001.pcap and on, for
// mads.pcap. It goes on from those that are there.
type Series struct {
	guard           *Guard
	options         Options
	stem, extension string
	claim           *Claim
	numbers         []int // of the files that count, oldest first
	last            int
}

// ClaimSeries keeps other madshs from a rotation, until it is released.
func (g *Guard) ClaimSeries(path string, options Options) (*Series, error) {
	s := &Series{guard: g, options: options}
	s.stem, s.extension = splitNumbered(path)
	var err error
	if s.claim, err = g.Claim(s.stem+"-NNNNN"+s.extension, options); err != nil {
		return nil, err
	}
	dir, _ := filepath.Split(path)
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if err != nil {
		s.Release()
		return nil, WriteError(path, err)
	}
	for _, entry := range entries {
		name := dir + entry.Name()
		n, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, s.stem+"-"), s.extension), 10, 31)
		if err == nil && n > 0 && n <= maxSeriesNumber && s.name(int(n)) == name {
			s.numbers = append(s.numbers, int(n))
		}
	}
	slices.Sort(s.numbers)
	if len(s.numbers) > 0 {
		s.last = slices.Max(s.numbers)
	}
	return s, nil
}

func (s *Series) name(n int) string { return fmt.Sprintf("%s-%05d%s", s.stem, n, s.extension) }

// Next claims the next name that is free.
func (s *Series) Next() (string, *Claim, error) {
	for {
		s.last++
		path := s.name(s.last)
		if _, err := os.Lstat(path); err == nil {
			continue
		}
		c, err := s.guard.Claim(path, s.options)
		if err == nil {
			s.numbers = append(s.numbers, s.last)
		}
		return path, c, err
	}
}

// Prune removes the oldest files until keep are left, and returns their names.
// It spares one that the session reads, and anything that is not a plain file.
func (s *Series) Prune(keep int) (removed []string, _ error) {
	for ; len(s.numbers) > keep; s.numbers = s.numbers[1:] {
		path := s.name(s.numbers[0])
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || s.guard.Check(path) != nil {
			continue
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return removed, fmt.Errorf("cannot rotate: %w", err)
		}
		removed = append(removed, path)
	}
	return removed, nil
}

// Release lets another madsh go on with the series.
func (s *Series) Release() { s.claim.Release() }
