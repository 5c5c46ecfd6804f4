package render

import (
	"madsh/decode"
	"madsh/internal/model/names"
)

// frameCache is what one printer remembers, without locks, to print frames quickly.
type frameCache struct {
	plans map[*decode.Layout]*plan
	// recentPlans saves most lookups in plans.
	recentPlans [128]*plan
	directory   *names.Directory
	// namesVersion is that of the frame that a [FrameWriter] is printing, plus one. Zero means the latest.
	namesVersion uint64
	names        [256]*lidPage
	// cutNames are the printable names that are too long for a namedLID.
	cutNames    map[decode.LID]string
	second      int64
	secondClock Clock
	secondText  []byte
	keyLines    [32]keyLines
	stamp       stamp

	// usesStencils is false in a printer that may not live long enough for them to pay.
	usesStencils     bool
	stencils, misses int
	headings         *[1 << headingBits]heading
	// listText is [stencilhook.NumberText] of listField.
	listField *decode.Field
	listText  func([]byte, uint64) []byte
	// latest is the stencil that printed last.
	latest *stencil
	// These are of the record that is being printed.
	view   decode.View
	method decode.Method
	mask   uint64
}

func newFrameCache(directory *names.Directory) *frameCache {
	return &frameCache{plans: map[*decode.Layout]*plan{}, directory: directory, cutNames: map[decode.LID]string{}}
}

// isQuick reports whether the printer takes short cuts.
func (p *Printer) isQuick() bool { return p.frames != nil && p.frames.usesStencils }

func (p *Printer) cache() *frameCache {
	if p.frames == nil {
		p.frames = newFrameCache(p.Names)
	}
	return p.frames
}

func (p *Printer) plan(layout *decode.Layout) *plan {
	c := p.cache()
	recent := &c.recentPlans[uint(layout.Size()+5*len(layout.Name())+11*len(layout.Fields()))%uint(len(c.recentPlans))]
	if *recent == nil || (*recent).layout != layout {
		if c.plans[layout] == nil {
			c.plans[layout] = newPlan(layout)
		}
		*recent = c.plans[layout]
	}
	return *recent
}
