# Model-written. No wording is in two splits.
bookings:
  - I would like to book a table for {size} people on {date} at {time}.
  - Please reserve a table on {date} at {time} for {size} people.
  - I need a restaurant booking at {time} on {date}, for {size} people.
  - Book me a table for {size} people at {time} on {date}.
  - My table reservation is on {date}, at {time}, for {size} people.
questions:
  - What are the date, time and party size of my booking?
  - Confirm my booking. Give its date, its time and the number of people.
  - Remind me of the date, the time and the number of people for my table.
  - Tell me the date, time and party size of my table.
  - On what date, at what time and for how many people is my reservation?
revisions:
  date:
    - Actually, move the booking to {}.
    - Please change the date of my table to {}.
    - We have to come on {} instead.
    - Let us do {} for the table instead.
    - Sorry, the reservation should be on {}.
  time:
    - Actually, make the booking {}.
    - Please change the time of my table to {}.
    - We have to come at {} instead.
    - Let us do {} for the table instead.
    - Sorry, the reservation should be at {}.
  size:
    - Actually, the booking is now for {} people.
    - Please change my table to {} people.
    - We will be {} people instead.
    - Let us make the table for {} people instead.
    - Sorry, the reservation should be for {} people.
asides:
  date:
    - By the way, my {who} has a birthday on {}.
    - My {who} flies home on {}.
    - I must call my {who} on {}.
    - My {who} starts a new job on {}.
    - Unrelated, but my {who} moves house on {}.
  time:
    - By the way, my {who} finishes work at {}.
    - My {who} has a train at {} today.
    - I must ring my {who} at {} tomorrow.
    - My {who} sees the dentist at {} today.
    - Unrelated, but my {who} has a class at {} today.
  size:
    - By the way, my {who} works with {} people.
    - My {who} once cooked for {} people.
    - My {who} sings in a choir of {} people.
    - My {who} went hiking with {} people.
    - Unrelated, but my {who} coaches a team of {} people.
who: [sister, neighbour, uncle, cousin, brother, aunt, nephew, colleague, niece, landlord]
