package change

import (
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
)

// Essence returns a Set without the parts in which programs differ when they
// make the same change. A replay matches Sets by it, so that one recorded by an
// earlier release is still found.
func Essence(attr *decode.Attribute, set decode.MAD) decode.MAD {
	set = slices.Clone(set)
	view := attr.View(set)
	zero := func(name string) { view.SetUint(attr.MustField(name), 0) }
	switch {
	case isPortInfo(attr):
		set.SetModifier(set.Modifier() &^ query.ExtendedSpeedsBit)
		zero("OperationalVLs")
		zero("LinkDownDefaultState")
		for _, name := range lidFields {
			if lid := view.Get(attr.MustField(name)); isUnassigned(lid) || lid.Wire() == placeholderLID {
				zero(name)
			}
		}
	case clearsCounters(attr):
		selectors := slices.Clone(set)
		clear(set.Data())
		for _, f := range attr.Fields() {
			if f.Kind() != decode.KindCounter {
				view.SetUint(f, attr.View(selectors).Get(f).Wire())
			}
		}
	case attr.Name() == "MlnxExtPortInfo":
		zero("StateChangeEnable")
	case attr.Name() == "SwitchCongestionSetting", attr.Name() == "CACongestionSetting":
		zero("Control_Map")
	}
	return set
}
