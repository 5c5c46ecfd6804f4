package screen

import (
	"sync"
	"time"

	"madsh/internal/render"
)

const (
	// maxNotices bounds what a screen that ran for a week prints as it closes.
	maxNotices = 20
	noticeTime = 10 * time.Second
)

// notices takes the session's messages while the screen is up. Each is shown on the last line, and printed afterwards.
type notices struct {
	screen *Screen

	mu      sync.Mutex
	texts   []string
	dropped int
}

func (n *notices) Notice(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.texts = AppendLatest(n.texts, text)
	if len(n.texts) > maxNotices {
		n.texts = n.texts[1:]
		n.dropped++
	}
	n.screen.Post(func() { n.screen.flash(Span{oneLine(text), Warning}) })
}

// flash shows a message that goes by itself, since nobody may be at the keys.
func (s *Screen) flash(message Span) {
	s.message = message
	time.AfterFunc(noticeTime, func() {
		s.Post(func() {
			if s.message == message {
				s.message = Span{}
			}
		})
	})
}

// Progress is dropped: a view shows its own.
func (*notices) Progress(string) {}

func (n *notices) kept() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.dropped == 0 {
		return n.texts
	}
	return append([]string{"(" + render.Count(n.dropped, "earlier notice") + " left out)"}, n.texts...)
}
