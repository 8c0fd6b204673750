// The manager runs Hawser's controllers.
package main

func main() {}
