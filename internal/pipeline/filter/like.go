package filter

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// And returns an expression that holds where both do. The first may be empty.
func And(a, b string) string {
	if strings.TrimSpace(a) == "" {
		return b
	}
	return bracketed(a) + " && " + bracketed(b)
}

func bracketed(text string) string {
	depth := 0
	for _, t := range lex(text) {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is("||") && depth == 0:
			return "(" + text + ")"
		}
	}
	return text
}

// shortNames has the usual names for the fields of the common header.
var shortNames = map[string]string{
	"MADHeader.MgmtClass": "class", "MADHeader.Method": "method", "MADHeader.Status": "status",
	"MADHeader.TransactionID": "tid", "MADHeader.AttributeID": "attr", "MADHeader.AttributeModifier": "mod",
}

// LikePart returns the expression for the MADs in which a part of an outline has the same value.
func LikePart(part *frame.Part) (string, error) {
	v := part.Value
	switch field := v.Field(); {
	case part.Literal != "":
		return part.Path + " == " + spelt(part.Literal), nil
	case field == nil && !part.HasParts():
		return "", fmt.Errorf("%s is not a field to filter on", part.Name)
	case field == nil || v.IsList() || field.Kind() == decode.KindGroup:
		return "", fmt.Errorf("%s has several fields: open it, and choose one", part.Name)
	case v.State() != decode.Present:
		return "", fmt.Errorf("%s is %v here, so it has no value to filter on", part.Name, v.State())
	case field.IsSecret() && v.IsHidden():
		return "", fmt.Errorf("%s is a key, and stays hidden", part.Name)
	case part.Flag == 0:
		return cmp.Or(shortNames[part.Path], part.Path) + " == " + literalOf(v), nil
	}
	bit := spelt(part.Name)
	if n, err := v.Field().ParseUint(part.Name); err != nil || n != part.Flag || isDigit(part.Name[0]) {
		bit = fmt.Sprintf("%#x", part.Flag)
	}
	if v.Wire()&part.Flag == 0 {
		return part.Path + " & " + bit + " == 0", nil
	}
	return part.Path + " & " + bit, nil
}

// literalOf spells a value in its words, if they read back as the same value.
func literalOf(v decode.Value) string {
	f := v.Field()
	switch {
	case f.Kind() == decode.KindText:
		return quote(v.Text())
	case !f.Kind().IsNumeric():
		return string(v.AppendWire(nil))
	}
	words := string(v.AppendWords(nil))
	if words == "" {
		words = v.String()
	}
	// Words for a status mean another number in another class.
	isAmbiguous := f.Kind() == decode.KindFlags || f.Name() == "Status"
	if n, err := f.ParseUint(words); err == nil && n == v.Wire() && !isAmbiguous {
		return spelt(words)
	}
	return fmt.Sprintf("%#x", v.Wire())
}

// spelt returns text as one value, in quotes if it needs them.
func spelt(text string) string {
	if tokens := lex(text); len(tokens) == 2 && tokens[0].kind == word && tokens[0].text == text &&
		render.Printable(text) == text && !strings.Contains(text, ",") {
		return text
	}
	return quote(text)
}

// quote writes every byte that is not plain ASCII in hex, since the text may be a node's own.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c >= 0x7f:
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// LikeNode returns the expression for the MADs to or from a node. That is the one that the part names, if it is a
// LID, a GID or a GUID. Otherwise, or if the part is nil, it is the frame's far end: the SA's client, or the port
// that was asked.
func LikeNode(f *frame.Frame, part *frame.Part) (string, error) {
	if part != nil {
		if node := nodeOfPart(part); node != "" {
			return "node == " + node, nil
		}
	}
	if route := f.MAD.Route(); route != nil {
		// Many nodes may have one description.
		if f.NodeGUID != 0 {
			return fmt.Sprintf("node == 0x%016x", uint64(f.NodeGUID)), nil
		}
		return "route == " + route.String(), nil
	}
	m := f.MAD
	isFromNode := m.IsResponse()
	switch method := m.Method(); {
	case method == decode.MethodTrap || method == decode.MethodTrapRepress:
		isFromNode = method == decode.MethodTrap
	case m.Class() == decode.ClassSA && method != decode.MethodReport && method != decode.MethodReportResp:
		isFromNode = !isFromNode
	}
	end := f.Dst
	if isFromNode {
		end = f.Src
	}
	switch {
	case end.LID.IsUnicast():
		return fmt.Sprintf("node == %d", end.LID), nil
	case !end.GID.IsZero():
		return "node == " + netip.AddrFrom16(end.GID).Unmap().String(), nil
	}
	return "", errors.New("the capture does not say which node this MAD is to or from")
}

func nodeOfPart(part *frame.Part) string {
	v := part.Value
	if v.Field() == nil {
		isAddress := strings.HasSuffix(part.Path, "lid") || strings.HasSuffix(part.Path, "gid")
		if isAddress && part.Literal != fmt.Sprint(uint16(decode.PermissiveLID)) {
			return part.Literal
		}
		return ""
	}
	if v.State() != decode.Present || v.IsList() || v.IsZero() {
		return ""
	}
	switch kind := v.Field().Kind(); {
	case kind == decode.KindLID && decode.LID(v.Wire()).IsUnicast(),
		kind == decode.KindGUID, kind == decode.KindIP, kind == decode.KindGID && v.GID()[0] != 0xff:
		return string(v.AppendWire(nil))
	}
	return ""
}

// LikeKind returns the expression for the MADs of a frame's class, method and attribute that fared as it did.
func LikeKind(f *frame.Frame) (string, error) {
	m := f.MAD
	if len(m) < decode.HeaderSize {
		return "", errors.New("this MAD's header is not whole")
	}
	expression := fmt.Sprintf("class == %#x && method == %#x && attr == %#x",
		uint8(m.Class()), uint8(m.Method()), uint16(m.AttrID()))
	if a := f.Attribute; a != nil && decode.Builtin().Of(m) == a {
		inWords := fmt.Sprintf("class == %v && method == %v && attr == %s", m.Class(), m.Method(), a.Name())
		if _, err := Compile(inWords, Options{Catalog: decode.Builtin()}); err == nil {
			expression = inWords
		}
	}
	switch {
	case f.Outcome() == capture.Unanswered:
		expression += " && unanswered"
	case m.IsResponse():
		expression += fmt.Sprintf(" && status == %#x", uint16(m.Status()))
	}
	return expression, nil
}
