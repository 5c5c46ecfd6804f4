package check

import (
	"slices"
	"strings"
	"testing"
)

func (r rig) treeFindings() []string {
	return slices.DeleteFunc(r.findings(), func(line string) bool { return !strings.HasPrefix(line, "multicast-tree") })
}

func TestATreeThroughADeadSpine(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		options := r.client.Options()
		options.SMKey = 1
		r.client.SetOptions(options)
		r.equal("healthy", r.treeFindings(), nil)
		r.demo.Node("spine-1").SetMute(true)
		r.equal("with a silent spine", r.treeFindings(), []string{
			"multicast-tree: the tree of MLID 0xc000 (IPoIB broadcast) leads to a node that does not answer",
		})
	})
}
