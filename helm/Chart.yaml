apiVersion: v2
name: watchbill
description: Self-hosted AI agents that a whole team works with in Slack and Discord
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
