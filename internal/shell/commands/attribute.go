package commands

import (
	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/internal/shell"
)

// builder returns what makes MADs from the user's terms.
func builder(s *shell.Session) request.Builder {
	return request.Builder{ShowKeys: s.Options.ShowKeys, Open: func() (*query.Resolver, error) {
		open, err := s.Open()
		if err != nil {
			return nil, err
		}
		return open.Resolver, nil
	}}
}

// lidsIn appends the LIDs that a view mentions.
func lidsIn(lids []decode.LID, view decode.View, leaves []*decode.Field) []decode.LID {
	for _, f := range leaves {
		if f.Kind() == decode.KindLID && f.Count() == 0 {
			lids = append(lids, decode.LID(view.Uint(f)))
		}
	}
	return lids
}
