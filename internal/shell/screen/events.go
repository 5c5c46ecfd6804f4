package screen

import (
	"strings"

	"github.com/gdamore/tcell/v2"
)

// wheelRows is how far one step of the wheel scrolls.
const wheelRows = 3

func (s *Screen) handle(event tcell.Event) error {
	switch event := event.(type) {
	case *tcell.EventPaste:
		s.isPasting = event.Start()
	case *tcell.EventMouse:
		s.onMouse(event)
	case *tcell.EventKey:
		return s.onKey(keyName(event))
	}
	return nil
}

func keyName(event *tcell.EventKey) string {
	switch key := event.Key(); {
	case event.Rune() == '`' && event.Modifiers() == tcell.ModAlt|tcell.ModCtrl: // see endEscapes
		return "Esc"
	case key == tcell.KeyRune && event.Rune() == ' ':
		return "Space"
	case key == tcell.KeyRune:
		return string(event.Rune())
	case key == tcell.KeyCtrlJ: // Enter, if it was typed before the screen opened
		return "Enter"
	case key == tcell.KeyBacktab:
		return "Shift-Tab"
	default:
		return tcell.KeyNames[key]
	}
}

func (s *Screen) onKey(key string) error {
	if s.isPasting {
		// Pasted text is never taken for commands.
		if s.input != nil {
			s.input.paste(key)
		}
		return nil
	}
	s.message = Span{}
	switch {
	case key == "Ctrl-Z":
		return s.terminal.suspend(s.ctx)
	case key == "Ctrl-L":
		s.terminal.repaint()
	case s.isTooSmall:
		Press([]Binding{{Keys: "q", Do: s.cancel}}, key)
	case s.input != nil:
		s.onInputKey(key)
	default:
		Press(s.bindings(), key)
	}
	return nil
}

func (s *Screen) onMouse(event *tcell.EventMouse) {
	buttons := event.Buttons()
	// A click acts on its release, which after a click on "quit" would otherwise be typed at the prompt.
	isClick := s.isPressed && buttons == tcell.ButtonNone
	s.isPressed = buttons&tcell.Button1 != 0
	x, y := event.Position()
	switch {
	case s.input != nil:
	case isClick:
		s.message = Span{}
		s.canvas.click(x, y)
	case buttons&tcell.WheelUp != 0:
		s.canvas.scroll(x, y, -wheelRows)
	case buttons&tcell.WheelDown != 0:
		s.canvas.scroll(x, y, wheelRows)
	}
}

func oneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "  ") }
