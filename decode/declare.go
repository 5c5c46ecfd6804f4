package decode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/text"
)

// AttributeSpec describes an attribute that the table lacks, such as a vendor's.
type AttributeSpec struct {
	Name, Summary string
	Class         Class
	ID            AttrID
	// OUI names the vendor in classes 0x30 to 0x4f, and is zero in the others.
	OUI uint32
	// Start is the byte of the MAD at which the attribute starts. Zero means
	// [Class.DataOffset].
	Start  int
	Fields []FieldSpec
}

// FieldSpec describes a field of an [AttributeSpec].
type FieldSpec struct {
	Name string
	// Offset and Width are in bits. A Count above zero makes a list.
	Offset, Width, Count int
	// Kind is any but [KindQuantity] and [KindGroup].
	Kind Kind
	// Names has the words for a [KindEnum]'s codes, or for a [KindFlags]'s bits
	// by number, the least significant being 0.
	Names map[uint64]string
	// Unit, such as "ms", follows a [KindNumber] or a [KindCounter] in words.
	Unit string
	// Hex shows a number in hex, Secret hides a key, and Brief puts the field
	// in one-line summaries.
	Hex, Secret, Brief bool
}

// Limits on a declaration: the bytes in a name or summary, and the named values of a field.
const (
	maxWordsLength = 200
	maxValueNames  = 1024
)

// NewAttribute checks a description and makes the attribute, for [Catalog.With].
func NewAttribute(spec AttributeSpec) (*Attribute, error) {
	if err := checkName(spec.Name); err != nil {
		return nil, fmt.Errorf("attribute %w", err)
	}
	a, err := spec.attribute()
	if err != nil {
		return nil, fmt.Errorf("attribute %s: %w", spec.Name, err)
	}
	return a, nil
}

func (spec AttributeSpec) attribute() (*Attribute, error) {
	first := spec.Class.DataOffset()
	end := Size
	if spec.Class.IsSMP() {
		end = initialPathOffset
	}
	start := cmp.Or(spec.Start, first)
	switch {
	case spec.Class.HasOUI() && (spec.OUI == 0 || spec.OUI > 0xffffff):
		return nil, fmt.Errorf("class %s needs the vendor's OUI, of 24 bits", spec.Class)
	case !spec.Class.HasOUI() && spec.OUI != 0:
		return nil, fmt.Errorf("class %s carries no OUI: only classes 0x30 to 0x4f do", spec.Class)
	case start < first || start >= end:
		return nil, fmt.Errorf("it cannot start at byte %d: class %s has its data in bytes %d to %d", start, spec.Class,
			first, end-1)
	case len(spec.Fields) > (end-start)*8:
		return nil, fmt.Errorf("%d fields cannot fit in %d bytes", len(spec.Fields), end-start)
	case spec.Summary != "" && !isPlainText(spec.Summary):
		return nil, errors.New("its summary " + plainTextRule)
	}
	rows := make([]*Field, len(spec.Fields))
	for i, field := range spec.Fields {
		if err := checkName(field.Name); err != nil {
			return nil, fmt.Errorf("field %w", err)
		}
		if slices.ContainsFunc(rows[:i], func(f *Field) bool { return text.SameName(f.name, field.Name) }) {
			return nil, fmt.Errorf("two fields are named %s", field.Name)
		}
		var err error
		if rows[i], err = field.row((end - start) * 8); err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	slices.SortStableFunc(rows, func(a, b *Field) int { return a.offset - b.offset })
	used := 0
	for i, f := range rows {
		if f.offset < used {
			return nil, fmt.Errorf("fields %s and %s overlap at bit %d", rows[i-1].name, f.name, f.offset)
		}
		used = f.offset + f.span()
	}
	l := layout(spec.Name, (used+7)/8, rows...)
	return attribute(spec.Class.family(), spec.ID, l).ofVendor(spec.OUI).startsAt(start).about(spec.Summary), nil
}

func (spec FieldSpec) row(room int) (*Field, error) {
	switch {
	case spec.Offset < 0 || spec.Width < 1 || spec.Count < 0:
		return nil, errors.New("it needs a width of 1 bit or more, and no negative offset or count")
	case max(spec.Offset, spec.Width, spec.Count) > room || spec.Offset+spec.Width*max(spec.Count, 1) > room:
		return nil, fmt.Errorf("it ends past the %d bits that the MAD has room for", room)
	case (spec.Secret || !spec.Kind.IsNumeric()) && (spec.Offset%8 != 0 || spec.Width%8 != 0):
		return nil, errors.New("a key, an address, text or bytes must take whole bytes")
	}
	if err := spec.checkWidth(); err != nil {
		return nil, err
	}
	format, err := spec.format()
	if err != nil {
		return nil, err
	}
	f := row(spec.Name, spec.Offset, spec.Width, format).times(spec.Count)
	f.isSecret = spec.Secret
	f.isBrief = spec.Brief
	return f, nil
}

// kindWidths has the widths of the kinds that do not take just any.
var kindWidths = map[Kind][]int{KindLID: {16}, KindGUID: {64}, KindGID: {128}, KindIP: {32, 128}}

func (spec FieldSpec) checkWidth() error {
	kind := spec.Kind
	if kind == KindQuantity || kind >= KindGroup {
		return fmt.Errorf("kind %s cannot be declared", kind)
	}
	if widths := kindWidths[kind]; widths != nil && !slices.Contains(widths, spec.Width) {
		return fmt.Errorf("kind %s has %s bits, not %d", kind, strings.Join(text.Each(widths, strconv.Itoa), " or "),
			spec.Width)
	}
	if kind.IsNumeric() && spec.Width > 64 {
		return fmt.Errorf("kind %s has at most 64 bits, not %d", kind, spec.Width)
	}
	return nil
}

func (spec FieldSpec) format() (*format, error) {
	f := &format{kind: spec.Kind, hex: spec.Hex}
	switch {
	case len(spec.Names) > 0 && spec.Kind != KindEnum && spec.Kind != KindFlags:
		return nil, errors.New("only an enum or flags can have names")
	case len(spec.Names) > maxValueNames:
		return nil, fmt.Errorf("it can have at most %d names", maxValueNames)
	case spec.Unit != "" && spec.Kind != KindNumber && spec.Kind != KindCounter:
		return nil, errors.New("only a number or a counter can have a unit")
	case spec.Unit != "" && !isPlainText(spec.Unit):
		return nil, errors.New("its unit " + plainTextRule)
	case spec.Unit != "":
		f = scaled(1, " "+spec.Unit)
		f.kind = spec.Kind
	case spec.Kind == KindCounter:
		f = asCounter
	case spec.Kind == KindFlags:
		f.hex = true
		f.both = true
	}
	for _, code := range slices.Sorted(maps.Keys(spec.Names)) {
		choice, err := spec.choice(code, f.choices)
		if err != nil {
			return nil, err
		}
		f.choices = append(f.choices, choice)
	}
	return f, nil
}

func (spec FieldSpec) choice(code uint64, earlier []Choice) (Choice, error) {
	words := spec.Names[code]
	_, notNumber := text.ParseUint(words)
	switch isFlag := spec.Kind == KindFlags; {
	case !isPlainText(words):
		return Choice{}, fmt.Errorf("the name of %d %s", code, plainTextRule)
	case notNumber == nil || isFlag && strings.ContainsAny(words, flagSeparators):
		return Choice{}, fmt.Errorf("the name %q would be read as a number or a list", words)
	case slices.ContainsFunc(earlier, func(c Choice) bool { return text.SameName(c.Words, words) }):
		return Choice{}, fmt.Errorf("two values are named %s", words)
	case isFlag && code >= uint64(spec.Width):
		return Choice{}, fmt.Errorf("it has no bit %d: flags are named by bit number, from 0 to %d", code, spec.Width-1)
	case isFlag:
		return Choice{Code: 1 << code, Words: words}, nil
	case code > allOnes(spec.Width):
		return Choice{}, fmt.Errorf("%d does not fit in %d bits", code, spec.Width)
	}
	return Choice{Code: code, Words: words}, nil
}

const plainTextRule = "must be 1 to 200 printable ASCII characters, with no quotation mark or backslash"

// isPlainText reports whether text can go into a terminal or JSON unescaped.
func isPlainText(text string) bool {
	return text != "" && len(text) <= maxWordsLength &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
}

var namePattern = regexp.MustCompile(`^[A-Za-z]\w*$`)

func checkName(name string) error {
	if len(name) > maxWordsLength || !namePattern.MatchString(name) {
		return fmt.Errorf("name %.40q must be a letter, then letters, digits and underscores, up to %d in all", name,
			maxWordsLength)
	}
	return nil
}

// With returns a catalog that also has the given attributes. One replaces an
// earlier declaration of its class, ID and OUI, or a built-in vendor's attribute that holds no key,
// but never a standard layout.
func (c *Catalog) With(attributes ...*Attribute) (*Catalog, error) {
	next := &Catalog{declared: slices.Clone(c.declared)}
	for _, a := range attributes {
		if known := builtin.first(a.class, a.hasIDOf); known != nil && !known.isReplaceable() {
			return nil, fmt.Errorf("attribute %s: %#04x of class %s is the built-in %s", a.name, uint16(a.id), a.class,
				known.name)
		}
		next.declared = slices.DeleteFunc(next.declared, a.hasIDOf)
		if other := next.ByName(a.class, a.name); other != nil && !other.hasIDOf(a) {
			return nil, fmt.Errorf("attribute %s: class %s has another attribute of that name", a.name, a.class)
		}
		next.declared = append(next.declared, a)
	}
	return next, nil
}
