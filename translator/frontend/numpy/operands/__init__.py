"""How NumPy takes its operands: conversion, broadcasting, layout and assignment."""
