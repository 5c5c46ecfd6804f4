// Package inside holds the tests that run as root in package guest's virtual
// machine. Anywhere else it runs none.
//
// They share one machine, one after another, and each leaves it as it found it:
//
//	ibp0  LID 1  port GUID 0x0002c90300001001  umad0  cabled to ibp1
//	ibp1  LID 2  port GUID 0x0002c90300002001  umad1  where the SM is expected
//	rxe0  soft-RoCE on eth0  fd00::1, and 192.0.2.1 on VLAN 100  cabled to eth1
//	rxe1  soft-RoCE on eth1  fd00::2, and 192.0.2.2 on VLAN 100
package inside
