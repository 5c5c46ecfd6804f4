package commands

import (
	"context"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/counters"
	"madsh/internal/render"
)

// save adds the samples to the baseline, and returns what to tell the user.
func (c *counterRun) save(ctx context.Context, samples []counters.Sample) (string, error) {
	path := countersSaveFlag.Get(c.Call)
	saved, err := counters.SaveBaseline(ctx, path, samples, c.Namer(), waitingFor(c.Call, path))
	ports := render.Count(saved, "port")
	switch {
	case err != nil:
		return "", err
	case saved == 0:
		return "no port could be read, so nothing was saved in " + path, nil
	case saved < len(samples) || c.missing != nil:
		return fmt.Sprintf("saved only %s in %s: the baseline is incomplete, or older for the rest", ports, path),
			nil
	}
	return fmt.Sprintf("saved %s in %s; --since %[2]s shows what is counted from now on", ports, path), nil
}

// compare sets the samples against the baseline, and describes its ports that are no longer there.
func (c *counterRun) compare(samples []counters.Sample) (_ []counters.Sample, vanished []string) {
	var scope counters.Scope
	switch {
	case c.wholeFabric:
		scope.Fabric = true
	case c.sysfs != nil:
		scope.Sysfs = c.sysfs.Adapter == "" && len(c.sysfs.Numbers) == 0
	case c.choice.All:
		scope.Nodes = map[decode.GUID]bool{}
		for i := range samples {
			scope.Nodes[samples[i].Port.Node.GUID] = true
		}
	}
	for _, v := range c.baseline.Vanished(samples, scope) {
		who := v.GUID.String()
		if v.Name != "" {
			who = v.Name + " (" + who + ")"
		}
		line := fmt.Sprintf("%s %s: in the baseline %s, but no longer found", who, portWords(v.Numbers),
			countersSinceFlag.Get(c.Call))
		vanished = append(vanished, render.Printable(line))
	}
	// An unused port with no errors is not missed, and version 1 baselines have none.
	samples = slices.DeleteFunc(samples, func(s counters.Sample) bool {
		return s.Err == nil && c.isSpare(&s) && !c.baseline.Has(s.Port)
	})
	c.baseline.Compare(samples, c.want)
	return samples, vanished
}
