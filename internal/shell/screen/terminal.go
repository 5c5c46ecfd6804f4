package screen

import (
	"context"
	"sync"

	"github.com/gdamore/tcell/v2"
)

// asciiGlyphs stand in for ours where the locale is not UTF-8.
var asciiGlyphs = map[rune]string{
	'▁': "_", '▂': ".", '▃': ",", '▄': "-", '▅': "=", '▆': "+", '▇': "*", '█': "#",
	'…': "~", '▸': ">", '▾': "v", '▼': "v", '▲': "^",
}

// terminal is tcell's screen, made safe to close from any goroutine.
type terminal struct {
	hasColor bool
	device   *tty

	mu       sync.Mutex
	tcell    tcell.Screen
	isClosed bool
}

func openTerminal(name string, hasColor bool) (*terminal, error) {
	tcell.SetEncodingFallback(tcell.EncodingFallbackASCII)
	device := new(tty)
	screen, err := newScreen(name, device)
	if err != nil {
		return nil, err
	}
	if err := screen.Init(); err != nil {
		return nil, err
	}
	for glyph, ascii := range asciiGlyphs {
		screen.RegisterRuneFallback(glyph, ascii)
	}
	screen.EnableMouse(tcell.MouseButtonEvents)
	screen.EnablePaste()
	return &terminal{tcell: screen, device: device, hasColor: hasColor && screen.Colors() > 0}, nil
}

// events reads the terminal until it is closed. It calls quit itself, so that Ctrl-C works while a view is busy.
func (t *terminal) events(quit func()) <-chan tcell.Event {
	events := make(chan tcell.Event, 4096)
	go func() {
		for event := t.tcell.PollEvent(); event != nil; event = t.tcell.PollEvent() {
			key, isKey := event.(*tcell.EventKey)
			_, isLost := event.(*tcell.EventError)
			if isLost || isKey && key.Key() == tcell.KeyCtrlC {
				quit()
			}
			select {
			case events <- event:
			default: // tcell cannot stop while its own queue is full
			}
		}
	}()
	return events
}

func (t *terminal) size() (columns, rows int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tcell.Size()
}

func (t *terminal) show(c *canvas) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return
	}
	for i, cell := range c.cells {
		if cell.text != "" {
			t.tcell.Put(i%c.width, i/c.width, cell.text, cell.style.onTerminal(t.hasColor))
		}
	}
	t.tcell.ShowCursor(c.cursor.X, c.cursor.Y)
	t.tcell.Show()
}

func (t *terminal) repaint() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isClosed {
		t.tcell.Sync()
	}
}

// suspend gives the terminal to the user's shell until the job is continued.
func (t *terminal) suspend(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return nil
	}
	t.device.setMuted(true)
	if err := t.tcell.Suspend(); err != nil {
		return err
	}
	if err := stopJob(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err() // it was continued only to be killed
	}
	t.device.setMuted(false)
	if err := t.tcell.Resume(); err != nil {
		return err
	}
	t.tcell.Sync()
	return nil
}

func (t *terminal) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed {
		return
	}
	t.isClosed = true
	t.device.setMuted(true)
	_ = t.tcell.Suspend() // it cannot fail, and unlike Fini it lets events be drained meanwhile
	t.tcell.Fini()
}
