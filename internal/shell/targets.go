package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/file"
	"madsh/internal/model/topology"
)

const maxTargetFile = 4 << 20

// notATarget is a comment, or what an MPI host file says of a host, such as slots=8.
var notATarget = regexp.MustCompile(`(^|\s)#.*|\s(slots|max[-_]slots|cpu)=\S*`)

// quotedCells is a line as a spreadsheet may save it.
var quotedCells = regexp.MustCompile(`^"[^"]*"([,; ]"[^"]*")*$`)

// TargetText returns TARGETS as it was typed, or for @FILE the file's lines without their comments.
func (s *Session) TargetText(word string) (string, error) {
	path, isFile := strings.CutPrefix(word, "@")
	if !isFile || path == "" {
		return word, nil
	}
	if err := s.Files.Protect(path); err != nil {
		return "", err
	}
	text, err := file.ReadText(path, maxTargetFile)
	if err != nil {
		return "", fmt.Errorf("reading targets: %w", err)
	}
	var lines strings.Builder
	for line := range strings.Lines(text) {
		line = strings.Trim(notATarget.ReplaceAllString(file.Unstyled(line), ""), " ,;")
		if quotedCells.MatchString(line) {
			line = strings.ReplaceAll(line, `"`, "")
		}
		if line != "" {
			lines.WriteString(line + "\n")
		}
	}
	if lines.Len() == 0 {
		return "", Usagef("%s names no target: it should have one on each line", path)
	}
	return lines.String(), nil
}

// Targets opens the fabric, and finds the end ports that TARGETS names. Return the result's Missing
// after the results of the rest.
func (s *Session) Targets(ctx context.Context, word string) (*Fabric, query.Targets, error) {
	text, err := s.TargetText(word)
	if err != nil {
		return nil, query.Targets{}, err
	}
	open, err := s.Open(ctx)
	if err != nil {
		return nil, query.Targets{}, err
	}
	targets, err := open.ResolveAll(ctx, text)
	return open, targets, err
}

// Selection is the nodes of a discovery that TARGETS names.
type Selection struct {
	// Nodes are in the order typed, each once.
	Nodes []*topology.Node
	// Missing names the members that matched nothing. Return it after the results of the rest.
	Missing error

	has map[*topology.Node]bool
}

// Has reports whether a node was named. A nil Selection has every node.
func (s *Selection) Has(node *topology.Node) bool { return s == nil || s.has[node] }

// SelectNodes finds TARGETS among the nodes of a discovery. It fails if none is there.
func (s *Session) SelectNodes(ctx context.Context, found *fabric.Result, word string) (*Selection, error) {
	text, err := s.TargetText(word)
	if err != nil {
		return nil, err
	}
	open, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	targets, err := open.ResolveAmong(ctx, found.Targets(), text)
	if err != nil {
		return nil, errors.Join(err, s.Incomplete(found.Problems))
	}
	selection := &Selection{Missing: targets.Missing, has: map[*topology.Node]bool{}}
	var absent []query.Target
	for i, node := range found.NodesAt(targets.List) {
		if err := targets.List[i].CheckLocal(); err != nil {
			return nil, err
		}
		if node == nil {
			absent = append(absent, targets.List[i])
		} else if !selection.has[node] {
			selection.has[node] = true
			selection.Nodes = append(selection.Nodes, node)
		}
	}
	if len(absent) > 0 {
		err := fmt.Errorf("the sweep found no node at %s", fabric.List(absent, query.Target.Label))
		selection.Missing = errors.Join(selection.Missing, err)
	}
	if len(selection.Nodes) == 0 {
		return nil, errors.Join(selection.Missing, s.Incomplete(found.Problems))
	}
	return selection, nil
}
