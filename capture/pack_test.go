package capture

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"madsh/decode"
)

// fill gives every field a value of its own, so that one that is added to Frame and not packed is noticed.
func fill(v reflect.Value, n *int) {
	*n++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(epoch.Add(time.Duration(*n))))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() { // the others are used up before a frame can be packed
				fill(v.Field(i), n)
			}
		}
	case v.Kind() == reflect.Array:
		fill(v.Index(v.Len()-1), n)
	case v.Kind() == reflect.Slice:
		v.SetBytes([]byte{byte(*n)})
	case v.Kind() == reflect.String:
		v.SetString(string(rune(*n)))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(-*n))
	case v.CanUint():
		v.SetUint(uint64(*n))
	}
}

func TestAFrameSurvivesPacking(t *testing.T) {
	var packer Packer
	var f, got Frame
	fill(reflect.ValueOf(&f).Elem(), new(int))
	f.Attribute = decode.MustAttribute(decode.ClassSA, "PathRecord")
	if rest := packer.Unpack(packer.Pack(nil, &f), &got); len(rest) > 0 || !reflect.DeepEqual(f, got) {
		t.Errorf("%+v\nbecame %+v", f, got)
	}
	f.Err = snapped(30)
	packer.Unpack(packer.Pack(nil, &f), &got)
	if !errors.Is(got.Err, ErrSnapped) || errors.Is(got.Err, ErrIncomplete) || got.Err.Error() != f.Err.Error() {
		t.Errorf("%v became %v", f.Err, got.Err)
	}
}
