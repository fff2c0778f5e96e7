# Model-written. Kinds and clauses are common to the splits; no other wording, thing or value is in two.
# Two things of one kind are near topics, and things of different kinds are far ones.
kinds:
  - text: a {thing} for sale
    things: [bicycle, sofa, guitar, tent, kayak, wardrobe, camera, scooter, telescope, piano]
    clauses:
      colour: its colour is {}
      price: it costs {} euros
      city: it is in {}
      name: the seller is {}
      month: it was bought in {}
  - text: an upcoming {thing}
    things: [picnic, wedding, barbecue, concert, quiz, brunch, reunion, workshop, disco, hike]
    clauses:
      city: it takes place in {}
      month: it is in {}
      name: the host is {}
      colour: the dress code is {}
      price: a ticket is {} euros
  - text: a broken {thing}
    things: [kettle, printer, lamp, fridge, radio, toaster, heater, blender, laptop, dishwasher]
    clauses:
      price: the repair costs {} euros
      month: it arrived in {}
      city: the shop is in {}
      name: its owner is {}
      colour: its colour is {}
  - text: a job for a {thing}
    things: [plumber, gardener, tutor, painter, driver, cleaner, translator, babysitter, photographer, carpenter]
    clauses:
      city: the job is in {}
      month: it starts in {}
      price: it pays {} euros
      name: the employer is {}
      colour: the uniform is {}
values:
  city: [Lisbon, Oslo, Dublin, Vienna, Prague, Madrid, Leeds, Turin, Ghent, Porto, Basel, Lyon, Riga, Bergen, Naples]
  name: [Maria, Omar, Chen, Priya, Lucas, Ingrid, Tomas, Aisha, Noah, Elena, Kofi, Hana, Pablo, Greta, Yusuf]
  price: [25, 40, 55, 60, 75, 80, 95, 110, 120, 135, 150, 165, 180, 210, 240]
  colour: [red, blue, green, yellow, purple, black, white, orange, grey, pink]
  month: [January, February, April, June, July, August, September, October, November, December]
requests:
  - Write one sentence about {text}. Say that {clause}.
  - I need one sentence about {text}, which says that {clause}.
  - Describe {text} in one sentence, and mention that {clause}.
  - Please write a single sentence about {text}. It should say that {clause}.
  - Write a short sentence that describes {text}. Mention that {clause}.
refinements:
  - Add that {clause}.
  - I need it to say that {clause}, too.
  - Write it again, and also mention that {clause}.
  - Please include that {clause}.
  - Give me a version that also says that {clause}.
  - Also, {clause}. Put that in.
  - Redo it with the fact that {clause}.
  - It should mention as well that {clause}.
  - "One more detail for it: {clause}."
  - Work in that {clause}.
announcements:
  - Let us change the subject.
  - Forget that. Here is something new.
  - That one is done. Next task.
  - Now for something different.
  - Never mind that, I have a new request.
