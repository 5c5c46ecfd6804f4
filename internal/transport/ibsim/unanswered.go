package ibsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"madsh/decode"
	"madsh/umad"
)

// maxKinds is how many kinds of unanswered request are named. The rest are counted together.
const maxKinds = 50

// Unanswered counts the requests that a served fabric had no answer for, by class, method and attribute.
type Unanswered struct {
	Catalog *decode.Catalog
	// Notify is told of the first request of each kind.
	Notify func(string)

	mu     sync.Mutex
	counts map[string]int
}

// Add counts a request. The cause may be nil.
func (u *Unanswered) Add(request umad.Message, cause error) {
	m := request.MAD
	class := m.Class()
	where := fmt.Sprintf("to LID %d", request.Peer.LID)
	if class == decode.ClassDirectedSMP {
		class = decode.ClassSMP
		where = fmt.Sprintf("along route %s", m.Route())
	}
	kind := fmt.Sprintf("%s %s(%s)", class, m.Method(), attributeName(u.Catalog, m))
	if !u.count(kind) {
		return
	}
	notice := fmt.Sprintf("no answer for %s %s", kind, where)
	if m.Modifier() != 0 {
		notice += fmt.Sprintf(", modifier %#x", m.Modifier())
	}
	if cause != nil {
		notice += ": " + cause.Error()
	}
	u.Notify(notice)
}

func attributeName(catalog *decode.Catalog, m decode.MAD) string {
	if attr := catalog.Of(m); attr != nil {
		return attr.Name()
	}
	return m.AttrID().String()
}

func (u *Unanswered) count(kind string) (isFirst bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counts == nil {
		u.counts = map[string]int{}
	}
	if u.counts[kind] == 0 && len(u.counts) >= maxKinds {
		kind = "of other kinds"
	}
	u.counts[kind]++
	return u.counts[kind] == 1 && len(u.counts) <= maxKinds
}

// Summary gives the counts, the largest first, or is empty if every request was answered.
func (u *Unanswered) Summary() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.counts) == 0 {
		return ""
	}
	kinds := slices.SortedFunc(maps.Keys(u.counts), func(a, b string) int {
		return cmp.Or(u.counts[b]-u.counts[a], strings.Compare(a, b))
	})
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d %s", u.counts[kind], kind)
	}
	return "requests with no answer: " + strings.Join(kinds, ", ")
}
