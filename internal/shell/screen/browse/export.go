package browse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"madsh/internal/render"
	"madsh/internal/shell/screen"
	"madsh/internal/text"
)

// maxFetched is the most frames that an export fetches by position. For more, it reads the whole capture.
const maxFetched = 200_000

func (f *frames) exportKeys() []screen.Binding {
	if f.exporting == nil {
		return nil
	}
	return []screen.Binding{{Keys: "X", Hint: "stop export", Help: "stop the export", Do: f.exporting.cancel}}
}

// askExport settles which frames are written when it asks, so that they are those that the question names.
func (f *frames) askExport() {
	chosen := *f.scope
	what := "all MADs"
	switch {
	case f.exporting != nil:
		f.screen.Say("An export is running. X stops it.")
		return
	case len(f.marks) > 0:
		chosen = scope{ix: f.Index, selection: f.Index.Of(f.marks)}
		what = render.Count(len(f.marks), "marked MAD")
	case chosen.progress().Done && chosen.len() == 0:
		f.screen.Say("The list has no MAD to export.")
		return
	case chosen.selection != nil && chosen.progress().Done:
		what = render.Count(chosen.len(), "listed MAD")
	case chosen.selection != nil:
		what = "the listed MADs"
		chosen.selection = nil // the list cancels its own search when the user moves on
	}
	f.screen.Ask(screen.Input{
		Label: "export " + what + " to: ", History: &f.exports, Complete: f.Commands.CompletePath,
		Accept: func(typed string) error {
			export, err := f.Commands.PlanExport(typed)
			if err != nil {
				return err
			}
			if export.Replaces {
				f.askToReplace(export, &chosen)
			} else {
				f.startExport(export, &chosen)
			}
			return nil
		},
	})
}

func (f *frames) askToReplace(export Export, chosen *scope) {
	f.screen.Ask(screen.Input{Label: "The file exists. Replace it? [y/N] ", Accept: func(answer string) error {
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
			f.startExport(export, chosen)
		} else {
			f.screen.Say("Nothing was written.")
		}
		return nil
	}})
}

// startExport tells the outcome as a notice, which is printed again after the screen has closed.
func (f *frames) startExport(export Export, chosen *scope) {
	f.exporting = f.startJob(func(ctx context.Context, j *job) error {
		kept := new(results)
		err := writeScope(ctx, j, export, chosen, kept)
		words := text.Each(kept.items, func(item render.Item) string {
			return strings.TrimSpace(render.TextOf(item, nil))
		})
		words = append(words, kept.notices...)
		switch {
		case errors.Is(err, context.Canceled):
			words = append(words, "the export was stopped, so "+export.Path+" was not written")
		case err != nil:
			words = append(words, "export to "+export.Path+": "+err.Error())
		}
		f.Notice(strings.Join(words, "; "))
		return nil
	}, func(*job, error) { f.exporting = nil })
}

func writeScope(ctx context.Context, j *job, export Export, chosen *scope, sink render.Sink) error {
	if err := j.awaitFrames(ctx); err != nil {
		return err
	}
	selection := chosen.selection
	if selection == nil && chosen.search != nil {
		var err error
		if selection, err = chosen.search(); err != nil {
			return err
		}
		defer selection.Cancel()
	}
	if selection == nil {
		return export.Write(ctx, j.source(), nil, sink)
	}
	if err := selection.Wait(ctx, int(j.total.Load())); err != nil {
		return fmt.Errorf("the search is incomplete: %w", err)
	}
	if selection.Len() > maxFetched {
		return export.Write(ctx, j.source(), selection.HasFrame, sink)
	}
	// A table is written whole, and a response is described by its request.
	needed := j.Index.Transactions(ctx, selection)
	defer needed.Cancel()
	if err := needed.Wait(ctx, int(j.total.Load())); err != nil {
		return err
	}
	return export.Write(ctx, j.sourceOf(needed), selection.HasFrame, sink)
}
