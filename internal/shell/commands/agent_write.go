package commands

import (
	"context"
	"fmt"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// agentAt returns where a command's Sets go.
func agentAt(c *shell.Call, dest query.Dest) change.Agent {
	return change.Agent{Client: c.Opened().Client, Dest: dest, IsRecording: c.Options.Fabric == "replay"}
}

// describeCables returns the lines by which a confirmation says what is cabled
// to some ports of a node. With --allow-write nobody is asked, and nothing is sent.
func describeCables(ctx context.Context, c *shell.Call, dest query.Dest, ports ...uint8) string {
	if c.Options.AllowWrite || dest.IsRemote() {
		return ""
	}
	var lines strings.Builder
	walker := walker(c)
	for _, port := range ports {
		subject := "The port"
		if len(ports) > 1 {
			subject = fmt.Sprintf("Port %d", port)
		}
		cable, err := walker.Cable(ctx, dest, port)
		if err != nil {
			fmt.Fprintf(&lines, "\nWhat is cabled there could not be found: %v.", err)
			break
		}
		if cable != "" {
			fmt.Fprintf(&lines, "\n%s %s.", subject, render.Printable(cable))
		}
	}
	return lines.String()
}

// warn adds a warning to a confirmation, or prints it if nobody will be asked.
func warn(c *shell.Call, confirmation, warning string) string {
	if warning == "" {
		return confirmation
	}
	if c.Options.AllowWrite {
		c.Notice("warning: %s", warning)
	}
	return confirmation + "\nWarning: " + warning + "."
}

// permit asks before a write. If it came to a question, prepare reads the fabric again, since the subnet manager may
// have changed it while the user was deciding.
func permit(
	ctx context.Context, c *shell.Call, change string, prepare func(context.Context) error,
) (context.Context, error) {
	ctx, err := c.Opened().Client.Permit(ctx, change)
	if err != nil || c.Options.AllowWrite {
		return ctx, err
	}
	return ctx, prepare(ctx)
}

// listChanges joins the descriptions of changes for one question.
func listChanges(changes []string) string {
	if len(changes) == 1 {
		return changes[0]
	}
	all := strings.ReplaceAll("\n"+strings.Join(changes, "\n"), "\n", "\n  ")
	return fmt.Sprintf("make %d changes:%s", len(changes), all)
}

// orderCuts is [change.Order], with the sweep that it needs. One change needs none, nor do harmless ones.
func orderCuts(ctx context.Context, c *shell.Call, cuts []change.Cut, canCut bool) ([]int, error) {
	if !canCut || len(cuts) < 2 {
		order := make([]int, len(cuts))
		for i := range order {
			order[i] = i
		}
		return order, nil
	}
	found, err := sweep(ctx, c, fabric.Plan{})
	if err != nil {
		return nil, fmt.Errorf("nothing was written, because the sweep that orders the changes failed: %w", err)
	}
	return change.Order(ctx, c.Opened().Client, found, cuts)
}
