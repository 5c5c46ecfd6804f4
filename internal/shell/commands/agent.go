package commands

import (
	"madsh/decode"
	"madsh/internal/shell"
)

// agentCommands query the agents that every node has, which differ only in class.
func agentCommands() []*shell.Command {
	const getHelp = `port= and block= go into the attribute modifier, or into PortSelect, wherever
the attribute has them; "help ATTR" shows its other options, and mod= sets the
whole modifier. Without port=, an adapter answers for the port that the target
names, and a switch for port 0. A table without block= is read whole, and a
switch's SL2VL for every input port.

Many targets, or port=1,3-5 or port=all, give one table of the main fields, and
-V gives every field. See "help targets".`
	const setHelp = `It reads the attribute, changes the named fields only, writes it back once, and
shows each field before and after. An element of a list is Field[N]=value. It
sets the bits that the agent needs to act on those fields, and sends nothing if
the node shows a key other than yours. It needs --allow-write, or a yes at the
terminal. With many targets or ports, it reads them all first and asks once.`
	var commands []*shell.Command
	add := func(class decode.Class, agent string, getExamples, setExamples []string) {
		args := []shell.Arg{{Name: "ATTR", Kind: shell.Attribute}, {Name: "TARGETS", Kind: shell.Target}}
		commands = append(commands, &shell.Command{
			Name: shell.CommandOf(class) + " get", Group: shell.Queries,
			Summary: "read an attribute from a node's " + agent,
			Help:    getHelp, Examples: getExamples, Args: args, Terms: "[port=N] [block=N] [mod=N]", Class: class,
			Flags: shell.Flags(fullFlag, answerHexFlag), Lists: true, Returns: shell.One, Run: runGet,
		}, &shell.Command{
			Name: shell.CommandOf(class) + " set", Group: shell.Queries, Summary: "change fields of such an attribute",
			Help: setHelp, Examples: setExamples, Args: args, Terms: "[port=N] Field=value...", Class: class,
			Flags: shell.Flags(resendFlag), Returns: shell.One, MoreTerms: shell.FieldTerms, Run: runChange,
		})
	}
	add(decode.ClassSMP, "subnet management agent",
		[]string{"smp get NodeInfo 0,1", "smp get PortInfo 2 port=3", "smp get LFT 2", "smp get PortInfo 2 port=all"},
		[]string{"!smp set PortInfo 2 port=3 PortPhysicalState=Disabled", "!smp set LFT 2 Port[24]=4"})
	add(decode.ClassPMA, "performance agent",
		[]string{"pma get PortCounters 2 port=4", "pma get PortCountersExtended host-a"},
		[]string{"!pma set PortCounters 2 port=4 SymbolErrorCounter=0"})
	add(decode.ClassCC, "congestion control agent",
		[]string{"cc get CongestionInfo 2"},
		[]string{"!cc set CongestionKeyInfo 2 CC_KeyLeasePeriod=60"})
	add(shell.OtherClasses, "agent of any other class",
		[]string{"!vendor get Ping host-b"},
		[]string{"!vendor set FanControl 2 Speed=80"})
	return commands
}

var resendFlag = shell.SwitchFlag{
	Name: "resend", Help: "send the write again if no answer comes, as is done for a read",
}
