package script

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	starjson "go.starlark.net/lib/json"
	starmath "go.starlark.net/lib/math"
	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/file"
	"madsh/internal/shell"
	"madsh/internal/text"
)

const maxTextFileBytes = 64 << 20

// call is a built-in function being called.
type call struct {
	*job
	thread *starlark.Thread
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

func (c call) unpack(pairs ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...)
}

func functions() map[string]func(call) (starlark.Value, error) {
	return map[string]func(call) (starlark.Value, error){
		"print": builtinPrint, "notice": builtinNotice, "table": builtinTable, "fmt": builtinFmt,
		"hex": builtinHex, "unhex": builtinUnhex, "hexdump": builtinHexdump, "guid": builtinGUID,
		"sum": builtinSum, "round": builtinRound, "sleep": builtinSleep,
		"read_text": builtinReadText, "write_text": builtinWriteText, "env": builtinEnv,
		"assert": builtinAssert, "assert_eq": builtinAssertEq, "exit": builtinExit, "failed": builtinFailed,
		"pmap": builtinPmap, "build_mad": builtinBuildMAD, "send_mad": builtinSendMAD, "decode_mad": builtinDecodeMAD,
		"answer": builtinAnswer, "override": builtinOverride,
		"define_command": builtinDefineCommand, "define_attribute": builtinDefineAttribute, "field": builtinField,
	}
}

// predeclared returns the names that every script starts with.
func (e *Engine) predeclared(args []string) starlark.StringDict {
	names := starlark.StringDict{}
	addCommands(names, e.session.Commands)
	names["args"] = listOf(args, func(arg string) starlark.String { return starlark.String(arg) })
	names["struct"] = starlark.NewBuiltin("struct", starlarkstruct.Make)
	names["json"] = starjson.Module
	names["math"] = starmath.Module
	names["time"] = startime.Module
	names[operandName] = starlark.NewBuiltin(operandName, operand)
	for name, function := range functions() {
		names[name] = newBuiltin(name, function)
	}
	return names
}

// newBuiltin wraps a function, whose nil result stands for None.
func newBuiltin(name string, function func(call) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple,
		kwargs []starlark.Tuple) (starlark.Value, error) {
		value, err := function(call{jobOf(thread), thread, name, args, kwargs})
		if value == nil && err == nil {
			value = starlark.None
		}
		return value, err
	})
}

func builtinHex(c call) (starlark.Value, error) {
	var value starlark.Value
	var digits uint8
	if err := c.unpack("value", &value, "digits?", &digits); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case starlark.Int:
		return starlark.String(fmt.Sprintf("%#.*x", max(int(digits), 1), v.BigInt())), nil
	case starlark.Bytes:
		return starlark.String(hex.EncodeToString([]byte(v))), nil
	}
	return nil, fmt.Errorf("hex takes an int or bytes, not a %s", value.Type())
}

func builtinUnhex(c call) (starlark.Value, error) {
	var str string
	if err := c.unpack("text", &str); err != nil {
		return nil, err
	}
	data, err := text.ParseBytes(str)
	if err != nil {
		return nil, errors.New("unhex takes hex, two digits a byte")
	}
	return starlark.Bytes(data), nil
}

func builtinHexdump(c call) (starlark.Value, error) {
	var data starlark.Bytes
	err := c.unpack("data", &data)
	return starlark.String(strings.TrimSuffix(hex.Dump([]byte(data)), "\n")), err
}

func builtinGUID(c call) (starlark.Value, error) {
	var n uint64
	err := c.unpack("n", &n)
	return starlark.String(decode.GUID(n).String()), err
}

func builtinSum(c call) (starlark.Value, error) {
	var values starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	err := c.unpack("values", &values, "start?", &total)
	if err != nil {
		return nil, err
	}
	for value := range starlark.Elements(values) {
		if total, err = starlark.Binary(syntax.PLUS, total, value); err != nil {
			break
		}
	}
	return total, err
}

// number is an int or a float.
type number float64

func (n *number) Unpack(value starlark.Value) error {
	f, ok := starlark.AsFloat(value)
	if !ok || math.IsNaN(f) {
		return fmt.Errorf("got %s, want a number", value.Type())
	}
	*n = number(f)
	return nil
}

func builtinRound(c call) (starlark.Value, error) {
	var x number
	var digits int8
	if err := c.unpack("x", &x, "digits?", &digits); err != nil {
		return nil, err
	}
	scale := math.Pow10(int(digits))
	rounded := starlark.Float(math.Round(float64(x)*scale) / scale)
	if digits <= 0 {
		return starlark.NumberToInt(rounded)
	}
	return rounded, nil
}

// seconds is a number of them, or a duration.
type seconds number

func (s *seconds) Unpack(value starlark.Value) error {
	if given, ok := value.(startime.Duration); ok {
		value = starlark.Float(time.Duration(given).Seconds())
	}
	return (*number)(s).Unpack(value)
}

func (s seconds) duration() time.Duration {
	const maxSeconds = 1e9 // more would overflow a Duration
	return time.Duration(min(float64(s), maxSeconds) * float64(time.Second))
}

func builtinSleep(c call) (starlark.Value, error) {
	var wait seconds
	if err := c.unpack("seconds", &wait); err != nil {
		return nil, err
	}
	c.waiting(func() { parallel.Sleep(c.ctx, wait.duration()) })
	return nil, c.ctx.Err()
}

func builtinReadText(c call) (starlark.Value, error) {
	var path string
	if err := c.unpack("path", &path); err != nil {
		return nil, err
	}
	done, err := c.session.Files.Use(path)
	defer done()
	if err != nil {
		return nil, err
	}
	text, err := file.ReadText(path, maxTextFileBytes)
	return starlark.String(text), err
}

func builtinWriteText(c call) (starlark.Value, error) {
	var path, content string
	if err := c.unpack("path", &path, "text", &content); err != nil {
		return nil, err
	}
	if path == "" {
		return nil, shell.Usagef("write_text needs a file's name")
	}
	if !c.session.Options.ShowKeys && c.session.HoldsKey(content) {
		return nil, shell.Usagef("not writing %s: the text holds one of the session's keys, "+
			"which needs --show-keys", path)
	}
	return nil, c.session.Files.Write(path, file.Options{Secret: c.session.Options.ShowKeys}, func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
}

func builtinEnv(c call) (starlark.Value, error) {
	var name string
	var fallback starlark.Value = starlark.None
	err := c.unpack("name", &name, "default?", &fallback)
	if strings.HasPrefix(name, "MADSH_") && strings.HasSuffix(name, "_KEY") && !c.session.Options.ShowKeys {
		return nil, shell.Usagef("%s is a key, which a script can read only with --show-keys", name)
	}
	if value := c.session.Getenv(name); value != "" {
		return starlark.String(value), err
	}
	return fallback, err
}

func builtinAssert(c call) (starlark.Value, error) {
	var condition starlark.Value
	var message string
	if err := c.unpack("condition", &condition, "message?", &message); err != nil || bool(condition.Truth()) {
		return nil, err
	}
	if f, ok := condition.(*failure); ok && message == "" {
		message = f.err.Error()
	}
	return nil, errors.New(strings.TrimSuffix("assertion failed: "+message, ": "))
}

func builtinAssertEq(c call) (starlark.Value, error) {
	var got, want starlark.Value
	var message string
	if err := c.unpack("got", &got, "want", &want, "message?", &message); err != nil {
		return nil, err
	}
	if equal, err := starlark.Equal(got, want); err != nil || equal {
		return nil, err
	}
	if message != "" {
		message += ": "
	}
	return nil, fmt.Errorf("assertion failed: %sgot %s, want %s", message, got, want)
}

func builtinExit(c call) (starlark.Value, error) {
	var status uint8
	if err := c.unpack("status?", &status); err != nil {
		return nil, err
	}
	return nil, shell.Quit(int(status))
}

func builtinFailed(c call) (starlark.Value, error) {
	var value starlark.Value
	err := c.unpack("value", &value)
	_, isFailure := value.(*failure)
	return starlark.Bool(isFailure), err
}
