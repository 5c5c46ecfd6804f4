package shell

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"madsh/internal/model/names"
)

// completionTimeout bounds each query for node names that a Tab may cause.
const completionTimeout = 2 * time.Second

// targets offers the names that the word could become, or in a list, its last member.
func (c *completer) targets() {
	if path, isFile := strings.CutPrefix(c.word, "@"); isFile {
		c.word = path
		c.files()
		return
	}
	if strings.HasPrefix(c.word, "0,") || strings.HasPrefix(c.word, "dr:") {
		return // a directed route
	}
	// After one timeout the client knows that the SA is silent, and the names come by directed route.
	if errors.Is(c.learnNames(), context.DeadlineExceeded) {
		_ = c.learnNames() // whatever names it learnt are offered
	}
	all := append(c.Names.All(), "self", "sm")
	fitting := names.Completions(c.word, all)
	comma := strings.LastIndexByte(c.word, ',')
	inBrackets := strings.Count(c.word, "[") > strings.Count(c.word, "]")
	if len(fitting) == 0 && comma >= 0 && !inBrackets {
		c.word = c.word[comma+1:]
		fitting = names.Completions(c.word, all)
	}
	c.offer(" ", fitting...)
	c.inside = slices.DeleteFunc(fitting, func(name string) bool { return names.StartOf(c.word, name) == 0 })
}

func (c *completer) learnNames() error {
	fabric := c.Opened()
	if fabric == nil || c.Options.NoNames {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, completionTimeout)
	defer cancel()
	_, err := fabric.EndPorts(ctx)
	return err
}
