// Intact moves tables between databases and files. Every value arrives exactly, or the run stops and says why.
package main

import "github.com/intact-el/intact"

func main() { intact.Main() }
