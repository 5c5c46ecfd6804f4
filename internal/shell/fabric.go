package shell

import (
	"context"
	"errors"

	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/transport/demo"
	"madsh/internal/transport/ibsim"
	"madsh/internal/transport/override"
	"madsh/internal/transport/replay"
	"madsh/umad"
)

// Fabric is an open fabric.
type Fabric struct {
	*query.Resolver
	// PMA reads counters, and remembers what each agent offers.
	PMA *counters.PMA
	// Ports lists the local ports, and Attach opens another of them.
	Ports  func() ([]umad.Port, error)
	Attach func(adapter string, port int) (umad.Transport, error)
	// Demo is the model behind a demo fabric, and otherwise nil.
	Demo *demo.Network
	// Overrides change the answers of the demo or a replay, on every port. Other fabrics have none.
	Overrides *override.Table

	// announces, if set, reports whether to tell the user which port was chosen.
	announces func(adapter string, port int) bool
	// OpensToList says that Ports opens the session's port.
	OpensToList bool
}

// Open returns the session's fabric, opening it on first use, and again if its
// port has stopped working.
func (s *Session) Open(ctx context.Context) (*Fabric, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.fabric != nil && s.fabric.Client.Err() == nil {
		return s.fabric, nil
	}
	fabric, err := s.open(ctx, s.Options.Location)
	if err != nil {
		return nil, err
	}
	if s.fabric != nil {
		_ = s.fabric.Client.Close() // it has already failed
	}
	s.fabric = fabric
	return fabric, nil
}

func (s *Session) open(ctx context.Context, location Location) (*Fabric, error) {
	fabric, err := s.Locate(ctx, location)
	if err != nil {
		return nil, err
	}
	transport, err := fabric.Attach(location.Adapter, location.Port)
	if err != nil {
		if w := s.Recording(); w != nil {
			w.Refused(replay.Opening{Adapter: location.Adapter, Port: location.Port}, err,
				StatusOf(err) == StatusRefused)
		}
		return nil, err
	}
	port := transport.Port()
	announce := fabric.announces != nil && fabric.announces(location.Adapter, location.Port)
	if announce {
		s.Notice("using %s (%s, LID %d); -C and -P choose another port", port.Name(), port.State, port.LID)
	}
	if w := s.Recording(); w != nil {
		w.Opened(port, replay.Opening{Adapter: location.Adapter, Port: location.Port, Announced: announce})
		if !fabric.OpensToList {
			_, _ = fabric.Ports() // which records them
		}
	}
	fabric.Resolver = &query.Resolver{Client: s.NewClient(transport), Names: s.Names}
	s.equip(fabric)
	return fabric, nil
}

// Locate finds a fabric's ports without opening one.
func (s *Session) Locate(ctx context.Context, location Location) (*Fabric, error) {
	fabric, err := s.locateKind(ctx, location)
	if w := s.Recording(); w != nil && err == nil {
		list := fabric.Ports
		fabric.Ports = func() ([]umad.Port, error) {
			ports, err := list()
			if err == nil {
				w.Listed(location.Adapter, ports, fabric.OpensToList)
			}
			return ports, err
		}
	}
	return fabric, err
}

func (s *Session) locateKind(ctx context.Context, location Location) (*Fabric, error) {
	switch location.Fabric {
	case "":
		return &Fabric{
			Ports: umad.Ports, Attach: umad.Open,
			announces: func(adapter string, port int) bool { return adapter == "" || port == 0 },
		}, nil
	case "replay":
		return s.locateReplay(ctx, location)
	case "demo":
		return s.locateDemo(location)
	case "sim":
		return s.locateSim(ctx, location), nil
	}
	return nil, errors.New("unknown fabric")
}

func (s *Session) locateSim(ctx context.Context, location Location) *Fabric {
	return &Fabric{
		OpensToList: true,
		Ports: func() ([]umad.Port, error) {
			fabric, err := s.Open(ctx)
			if err != nil {
				return nil, err
			}
			return []umad.Port{fabric.Client.Port()}, nil
		},
		Attach: func(adapter string, port int) (umad.Transport, error) {
			transport, err := ibsim.Dial(location.Source)
			if err != nil {
				return nil, err
			}
			have := transport.Port()
			if adapter != "" && adapter != have.Adapter || port != 0 && port != have.Number {
				err := Usagef("ibsim gives a client one port, %s: SIM_HOST chooses the node", have.Name())
				return nil, errors.Join(err, transport.Close())
			}
			return transport, nil
		},
	}
}

// NewClient puts a client with the session's rules on a transport.
func (s *Session) NewClient(transport umad.Transport) *umad.Client {
	if w := s.Recording(); w != nil {
		transport = w.Watch(transport)
	}
	return umad.NewClient(transport, s.ClientOptions())
}

// OpenClient opens a port for a client of the caller's own, who must close it.
func (s *Session) OpenClient(ctx context.Context, location Location) (*umad.Client, error) {
	fabric, err := s.Locate(ctx, location)
	if err != nil {
		return nil, err
	}
	transport, err := fabric.Attach(location.Adapter, location.Port)
	if err != nil {
		return nil, err
	}
	return s.NewClient(transport), nil
}

// ClientOptions returns the rules that the session's options set for a client.
func (s *Session) ClientOptions() umad.Options {
	o := s.Options
	options := umad.Options{
		Timeout: o.Timeout, Retries: o.Retries, Window: o.Window, SMPWindow: o.SMPWindow, SMPQuota: &s.smpQuota,
		MKey: o.MKey, SMKey: o.SMKey, CCKey: o.CCKey, PMKey: o.PMKey, VSKey: o.VSKey, AMKey: o.AMKey, N2NKey: o.N2NKey,
		PKeyIndex: o.PKeyIndex, AllowWrite: o.AllowWrite, AllowStandIns: o.Fabric == "replay",
		SMPGuard: &s.keyGuard, SASilent: s.noticeSA,
		WrongSAKey: func() {
			s.Notice("the SA drops requests with this SA key (--sm-key), so its answers are missing")
		},
	}
	if o.Fabric == "replay" {
		options.SMPWindow = o.Window // no subnet manager shares its queue
	}
	if s.keyDir != nil {
		options.PortKeys = s.keyDir
	}
	if s.StderrIsTerminal {
		options.Waiting = s.showWait
	}
	// Describing each MAD costs a sweep a tenth of its time, so only if somebody looks.
	if !s.bufferOff.Load() || s.Recording() != nil {
		options.Observe = s.Observe
	}
	if s.Ask != nil && !s.isRepeating {
		options.Confirm = s.confirm
		options.Recheck = query.Recheck
	}
	return options
}

// Opened returns the fabric if it is open, and otherwise nil.
func (s *Session) Opened() *Fabric {
	s.opening.Lock()
	defer s.opening.Unlock()
	return s.fabric
}

func (s *Session) closeFabric() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.fabric == nil {
		return nil
	}
	client := s.fabric.Client
	s.fabric = nil
	s.keyGuard.Forget()
	return client.Close()
}
