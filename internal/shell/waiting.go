package shell

import (
	"fmt"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// showWait says on the progress line which request has gone unanswered for over a second.
func (s *Session) showWait(wait umad.Wait) {
	if wait == (umad.Wait{}) {
		s.isWaiting.Store(false)
		s.Progress("")
		return
	}
	s.isWaiting.Store(true)
	s.Progress(fmt.Sprintf("waiting %d s for %s%s", wait.Elapsed/time.Second, wait.Request, s.nameAfter(wait.LID)))
}

// noticeSA says that the SA has stopped answering, or answers again.
func (s *Session) noticeSA(lid decode.LID, silent bool) {
	if !silent {
		s.Notice("the SA at LID %d%s answers again", lid, s.nameAfter(lid))
		return
	}
	s.Notice("the SA at LID %d%s does not answer; `sm` checks the subnet managers\n"+
		"Until it does, nodes are found by directed route. `sa` queries still try it.", lid, s.nameAfter(lid))
}

// nameAfter returns the name that follows a LID, as in " (host-a)", or "" if none is known.
func (s *Session) nameAfter(lid decode.LID) string {
	if name := s.Names.LID(lid); name != "" {
		return " (" + name + ")"
	}
	return ""
}
