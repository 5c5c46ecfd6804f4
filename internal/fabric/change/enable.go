package change

import (
	"fmt"
	"slices"

	"madsh/decode"
)

// switchControlBits gives each field of SwitchCongestionSetting its bit in Control_Map.
var switchControlBits = map[string]uint64{
	"Victim_Mask": 1 << 0,
	"Credit_Mask": 1 << 1,
	"Threshold":   1 << 2, "Packet_Size": 1 << 2,
	"CS_Threshold": 1 << 3, "CS_ReturnDelay": 1 << 3,
	"Marking_Rate": 1 << 4,
}

// isEnabler reports whether a field only says which other fields of a Set count.
func isEnabler(f *decode.Field) bool {
	names := []string{"CounterSelect", "CounterSelect2", "Control_Map", "StateChangeEnable"}
	return f.Count() == 0 && slices.Contains(names, f.Name())
}

// enable sets the bit without which an agent ignores a value.
func (d *Draft) enable(value decode.Value, named []decode.Value) {
	if value.Field().Name() == "Valid" {
		return
	}
	switch name := value.Field().Name(); d.attr.Name() {
	case "MlnxExtPortInfo":
		if name == "LinkSpeedEnabled" {
			d.or("StateChangeEnable", 1)
		}
	case "SwitchCongestionSetting":
		d.or("Control_Map", switchControlBits[name])
	case "CACongestionSetting":
		d.or("Control_Map", elementBits(value))
	case "SwitchPortCongestionSetting":
		list := d.View().Get(d.attr.MustField("Element"))
		element := list.Index((value.Offset() - list.Offset()) / list.Field().Width())
		valid := element.Member(d.attr.MustField("Valid"))
		isValid := func(v decode.Value) bool { return v.Field() == valid.Field() && v.Offset() == valid.Offset() }
		if !slices.ContainsFunc(named, isValid) {
			valid.SetUint(1)
		}
	}
}

func (d *Draft) or(name string, bits uint64) {
	mask := d.View().Get(d.attr.MustField(name))
	mask.SetUint(mask.Wire() | bits)
}

// elementBits has a bit for each element of a list that a value covers.
func elementBits(value decode.Value) uint64 {
	list := value.Field()
	if list.Parent() != nil {
		list = list.Parent()
	}
	switch {
	case list.Count() == 0:
		return 0
	case value.IsList():
		return 1<<list.Count() - 1
	}
	return 1 << ((value.Offset() - list.Offset()) / list.Width())
}

// clearsCounters reports whether a Set of an attribute zeroes the counters that it selects.
func clearsCounters(attr *decode.Attribute) bool {
	selector := attr.Field("CounterSelect")
	return attr.Class() == decode.ClassPMA && selector != nil && isEnabler(selector)
}

func (d *Draft) selectCounters(named []decode.Value) error {
	for _, value := range named {
		counter := value.Field()
		switch {
		case counter.Kind() != decode.KindCounter:
		case !value.IsZero():
			return fmt.Errorf("a Set can only clear a counter: give %s the value 0", counter.Name())
		case !d.selectCounter(value) && !isNamed(named, "CounterSelect"):
			return fmt.Errorf("the bit that selects %s is not known, and without it the agent would clear nothing: "+
				"give the mask with CounterSelect=", counter.Name())
		}
	}
	return nil
}

// selectCounter is false if the layout names no bit for the counter.
func (d *Draft) selectCounter(counter decode.Value) bool {
	for _, selector := range d.attr.Fields() {
		if !isEnabler(selector) {
			continue
		}
		// The bits stand for the VLs or SLs of the one list, or are named after the counters.
		if counter.Field().Count() > 0 && len(selector.Choices()) >= counter.Field().Count() {
			d.or(selector.Name(), elementBits(counter))
			return true
		}
		for _, bit := range selector.Choices() {
			if bit.Words == counter.Field().Name() {
				d.or(selector.Name(), bit.Code)
				return true
			}
		}
	}
	return false
}
