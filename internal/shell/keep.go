package shell

import "context"

// Keep runs a typed command, and returns its results instead of printing them. After an error they are what came
// before it. A stream is read to its end, into a list.
func (s *Session) Keep(ctx context.Context, command string) (*Results, error) {
	results := &Results{Notifier: s.Notifier, limit: maxKept}
	r, err := CutRedirection(s.Commands, command)
	if r.Operator != "" {
		return results, Usagef("a result goes to a variable or through %s, not both", r.Operator)
	}
	if err != nil {
		return results, err
	}
	return results, s.executeText(ctx, command, func(ctx context.Context, in Invocation) error {
		results.Shape = in.Command.Returns
		if results.Shape == Nothing {
			return Usagef("%s has no result to keep", in.Command.Name)
		}
		return s.Run(ctx, in, results)
	})
}
