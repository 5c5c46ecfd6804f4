package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/fabric/keys"
	"madsh/internal/file"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline/export"
	"madsh/internal/render"
	"madsh/internal/shell/pager"
	"madsh/umad"
)

// Env is the world outside a session.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// StdoutIsTerminal and StderrIsTerminal turn on colour and progress.
	StdoutIsTerminal, StderrIsTerminal bool
	// Screen and StderrScreen are the terminals to which text is fitted.
	Screen, StderrScreen render.Screen
	// Pager is the command that shows long output, or "".
	Pager string
	// Notifier takes the messages that belong to no one command. By default they go to Stderr.
	Notifier render.Notifier
	// InShell is true if more commands will follow: in the REPL, or from a pipe.
	InShell bool
	// Ask puts a yes-or-no question. It is nil unless a person is at a terminal.
	Ask func(ctx context.Context, question string) bool
	// History, if set, returns the lines typed at the prompt, the oldest first.
	History func() ([]string, error)
	// SaveMemory, if set, makes the process collect garbage more often until restore is called.
	SaveMemory func() (restore func())
}

// Session is what lasts from one command to the next. Commands may run at the
// same time, as a script's do, but not while `set` or `use` does.
type Session struct {
	Env
	Options Options
	given   Options // as they were before the start-up file
	// Commands and Catalog start as the built-in ones. A script may add to both.
	Commands []*Command
	Catalog  *decode.Catalog
	Names    *names.Directory

	// RunScript is how the run command reaches the script engine.
	RunScript func(ctx context.Context, path string, args []string, out render.Sink) error
	// Evaluate is how a command's $name and $(expression) reach it.
	Evaluate func(ctx context.Context, expression string) (Substitution, error)
	last     *Results
	// isRepeating is set during a round of watch, in which nobody is asked about a write.
	isRepeating bool

	// Jobs holds what must be stopped when the session closes.
	Jobs Jobs

	// Files knows what the session reads, and is how it writes a file.
	Files file.Guard

	// Buffer holds the session's own MADs, and what `load` and `sniff start` put there.
	Buffer *capture.Buffer
	// Loaded names the capture in the buffer, for the prompt.
	Loaded    string
	bufferOff atomic.Bool
	recording recording
	standIns  export.StandIns

	// notifying guards Notifier, which | and watch replace while a job may be using it. They replace Stdout too, so
	// only a running command may read that: a job keeps the writer that it started with.
	notifying sync.RWMutex
	asking    sync.Mutex
	// isWaiting is true while the progress line names an unanswered request.
	isWaiting atomic.Bool

	// pager is the running command's, or nil.
	pager atomic.Pointer[pager.Pager]

	opening  sync.Mutex
	fabric   *Fabric
	demo     demoFabric
	replayed replayedFabric
	keyDir   *keys.Dir
	keyGuard keys.Guard
	// smpQuota is shared by all the session's clients, since a job may open the port a second time.
	smpQuota umad.SMPQuota
}

// NewSession opens no fabric: the first command that needs one does.
func NewSession(env Env, options Options, commands []*Command) (*Session, error) {
	if env.Notifier == nil {
		env.Notifier = &render.Console{Stderr: env.Stderr, IsTerminal: env.StderrIsTerminal, Screen: env.StderrScreen}
	}
	s := &Session{
		Env: env, Options: options, given: options, Commands: commands,
		Catalog: decode.Builtin(), Buffer: capture.NewBuffer(BufferFrames),
	}
	return s, errors.Join(s.protectStart(), s.resetNames(), s.openKeyDir())
}

// Begin ends the start-up. The settings win over what a start-up file has set.
func (s *Session) Begin(settings []Setting) error {
	if err := s.ProtectSettings(settings); err != nil {
		return err
	}
	options := s.Options
	// A key may have come from a pipe, which cannot be read again.
	settings = slices.DeleteFunc(slices.Clone(settings), func(setting Setting) bool {
		option := findOption(setting.Name)
		path, inFile := strings.CutPrefix(setting.Value, "@")
		if option.key == nil || !inFile || *option.key(&s.given) == 0 {
			return false
		}
		*option.key(&options) = *option.key(&s.given)
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
	if slices.ContainsFunc(settings, func(s Setting) bool { return slices.Contains(fabricWords, s.Name) }) {
		options.Fabric = ""
	}
	if err := options.apply(settings); err != nil {
		return err
	}
	if options.Location != s.Options.Location {
		_ = s.closeFabric() // it was only the start-up file's
	}
	if err := s.adopt(options); err != nil {
		return err
	}
	return s.startRecording()
}

func (s *Session) resetNames() error {
	var mapped topology.NameMap
	if path := s.Options.NodeNameMap; path != "" {
		var notices []string
		var err error
		if mapped, notices, err = topology.ReadNameMap(path); err != nil {
			return fmt.Errorf("--node-name-map: %w", err)
		}
		s.notices(notices)
	}
	s.Names = names.New(mapped)
	return nil
}

// Close releases the fabric and finishes the recording. It may be called again, and after a second Ctrl-C it is
// called while a command still runs.
func (s *Session) Close() error {
	defer s.Files.Close()
	defer s.Buffer.Reset()
	return errors.Join(s.Jobs.stop(), s.closeFabric(), s.stopRecording())
}

// Unbuffered keeps the session's MADs out of the buffer, for a run of one
// command after which nothing could look at them.
func (s *Session) Unbuffered() { s.bufferOff.Store(true) }

// HasBuffer reports whether a later command could look at the buffer.
func (s *Session) HasBuffer() bool { return !s.bufferOff.Load() }

// Execute runs one line of the shell. Of the session flags, those that `set`
// changes hold for this line alone.
func (s *Session) Execute(ctx context.Context, words []string) error {
	return s.execute(ctx, words, s.Print)
}

// executeText is execute for a command as it was typed, with its $ values.
func (s *Session) executeText(ctx context.Context, command string, run func(context.Context, Invocation) error) error {
	ctx, command, err := s.substitute(ctx, command)
	if err != nil {
		return err
	}
	words, err := Split(command)
	if err != nil {
		return err
	}
	return s.execute(ctx, words, run)
}

func (s *Session) execute(ctx context.Context, words []string, run func(context.Context, Invocation) error) error {
	words = withoutProgramName(words)
	line, err := Parse(s.Commands, words)
	if err != nil || len(words) == 0 {
		return errorAsTyped(ctx, err)
	}
	if line.Command == nil {
		return Usagef("a command must follow the flags; `set` and `use` change the session")
	}
	if err := line.refuseSequence(); err != nil {
		return err
	}
	if err := line.bind(substitutionsOf(ctx)); err != nil {
		return err
	}
	if len(line.SessionFlags) == 0 {
		return run(ctx, line.Invocation)
	}
	before := s.Options
	if err := s.change(s.Ask != nil, line.SessionFlags); err != nil {
		return err
	}
	err = run(ctx, line.Invocation)
	after := s.Options
	after.revert(line.SessionFlags, before)
	return errors.Join(err, s.adopt(after))
}

// Print runs a command and writes its results to stdout.
func (s *Session) Print(ctx context.Context, in Invocation) error {
	var kept *Results
	if shape := in.Command.Returns; s.InShell && shape != Nothing && in.Command.Group != Shell {
		// A stream may have no end, so it leaves None.
		s.last = &Results{Shape: Nothing}
		if shape != Stream {
			s.last.Shape = shape
			kept = s.last
		}
	}
	return s.withPagedOutput(in, func(out render.Sink) error {
		return s.run(ctx, &Call{Session: s, Invocation: in, Sink: out, kept: kept})
	})
}

// WithOutput gives work a sink that writes to stdout, in the session's format.
func (s *Session) WithOutput(work func(render.Sink) error) error {
	return s.withOutputTo(s.Stdout, work)
}

func (s *Session) withOutputTo(w io.Writer, work func(render.Sink) error) error {
	out := render.NewOutput(w, s.Options.Format, s.Color(), s.Names)
	out.Screen = s.StdoutScreen()
	out.Notifier = s.Notifier
	err := work(out)
	if flushErr := out.Flush(); flushErr != nil && (err == nil || errors.Is(err, ErrFault)) {
		return flushErr
	}
	return err
}

// Run runs a command and gives its results to a sink.
func (s *Session) Run(ctx context.Context, in Invocation, sink render.Sink) error {
	return s.run(ctx, &Call{Session: s, Invocation: in, Sink: sink})
}

func (s *Session) run(ctx context.Context, c *Call) error {
	defer c.Progress("")
	err := c.runGuarded(s.ReportingMatches(ctx, c.Sink))
	s.recording.note(err)
	if failure := s.recordingFailure(); failure != nil && Explain(err) == "" {
		return failure // which an error with nothing to say would hide
	} else if failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

// Color reports whether text on stdout is coloured.
func (s *Session) Color() bool {
	auto := s.StdoutIsTerminal && s.Getenv("NO_COLOR") == "" && s.Getenv("TERM") != "dumb"
	return s.Options.Color == "always" || s.Options.Color == "auto" && auto
}

// Reveal lets a view show its keys if the user asked for that.
func (s *Session) Reveal(view decode.View) decode.View {
	if s.Options.ShowKeys {
		return view.Revealed()
	}
	return view
}
